/* .debug_abbrev, and the shape of the entries that each abbreviation stands for.
 *
 * An image has only the table that its functions need, since small images are mostly headers. */
#ifndef DWARFGEN_IMAGE_ABBREVIATIONS_H
#define DWARFGEN_IMAGE_ABBREVIATIONS_H

#include "dwarfgen/image/entries/entry-layout.h"
#include "dwarfgen/image/function.h"

/* The section is the start of this array, with its last byte made zero. */
extern const uint8_t abbreviation_tables[];
extern const uint16_t abbreviations_size[DIALECT_COUNT];

/* Where the table of a unit in that dialect starts. */
static inline uint32_t abbreviations_offset(enum dialect dialect)
{
	return dialect == DIALECT_CPLUSPLUS ? abbreviations_size[DIALECT_EXTENDED] : 0;
}

/* All but size are offsets of fields in the entry, or 0 if it has none such. */
struct entry_shape {
	uint8_t size; /* 0 for a unit or a filler. */
	bool has_children;
	uint8_t name, linkage_name, reference, file, low_pc, ranges, locations;
};

extern const struct entry_shape entry_shapes[ABBREV_COUNT];

#endif
