/* The units of an object's DWARF and the values in them, for the readers behind dwarf.h. */
#ifndef DWARFGEN_OBJECT_UNITS_H
#define DWARFGEN_OBJECT_UNITS_H

#include "dwarfgen/object/dwarf.h"

enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_LINE,
	DEBUG_STR,
	DEBUG_LINE_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_SECTION_COUNT
};

struct dwarf_input {
	struct reader sections[DEBUG_SECTION_COUNT];
	uint64_t budget; /* Of bytes to read or copy. Damaged tables may be shared without end. */
	struct writer units;	     /* struct source_unit, in order of offset. */
	struct writer abbreviations; /* Those of each unit in turn. */
	struct writer files;	     /* The same: uint32_t offsets of paths. */
	struct object_dwarf *out;
};

struct source_unit {
	struct dwarf_input *input;
	uint64_t offset;
	struct reader entries;
	uint16_t version;
	uint64_t low_pc, strings_base, addresses_base, ranges_base;
	size_t first_abbreviation, abbreviation_count, first_file, file_count;
};

/* False once it is used up. */
static inline bool dwarf_spend(struct dwarf_input *input, uint64_t bytes)
{
	input->budget -= min_u64(bytes, input->budget);
	return input->budget;
}

/* From an offset to the end. */
static inline struct reader dwarf_section_at(const struct dwarf_input *input,
					     enum dwarf_section section, uint64_t offset)
{
	struct reader in = input->sections[section];

	reader_take(&in, offset);
	return in;
}

/* What follows a 32-bit length. */
static inline struct reader dwarf_take_unit(struct reader *in)
{
	return reader_part(in, reader_u32(in));
}

/* NULL if it does not end. */
const char *dwarf_take_string(struct reader *in);

/* An attribute as it is stored. Its form is 0 if there is none. */
struct form_value {
	uint64_t form, number;
};

/* The reader fails for a form that is not known. */
struct form_value form_read(const struct source_unit *unit, struct reader *in, uint64_t form);

/* NULL or false if it is not of that class. */
const char *form_string(const struct source_unit *unit, struct form_value value);
bool form_address(const struct source_unit *unit, struct form_value value, uint64_t *address);
bool form_reference(const struct source_unit *unit, struct form_value value, uint64_t *offset);

/* Adds the rows of the unit's line table, and its files. folder may be NULL. */
void line_table_read(struct source_unit *unit, uint64_t offset, const char *folder);

/* The offset of its path, or 0. */
static inline uint32_t source_unit_file(const struct source_unit *unit, uint64_t number)
{
	return number < unit->file_count
		       ? WRITER_ITEMS(&unit->input->files, uint32_t)[unit->first_file + number]
		       : 0;
}

#endif
