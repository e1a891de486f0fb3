#include "dwarfgen/image/entries.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/image/entry-layout.h"

#define PRODUCER "jitreg"
#define ULEB2(value) (((value)&0x7f) | 0x80), ((value) >> 7)
#define ULEB3(value) (((value)&0x7f) | 0x80), ULEB2((value) >> 7)

/* clang-format off */
#define DECLARATION \
	DW_AT_decl_line, DW_FORM_data4, \
	DW_AT_name, DW_FORM_strp, \
	DW_AT_decl_file, DW_FORM_data2, \
	DW_AT_external, DW_FORM_flag_present
#define VARIABLE \
	DW_AT_name, DW_FORM_strp, \
	DW_AT_type, DW_FORM_ref4, \
	DW_AT_location, DW_FORM_sec_offset

const uint8_t entries_abbreviations[] = {
	ABBREV_UNIT, DW_TAG_compile_unit, DW_CHILDREN_yes,
		DW_AT_stmt_list, DW_FORM_sec_offset,
		DW_AT_name, DW_FORM_line_strp,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_high_pc, DW_FORM_addr,
		DW_AT_language, DW_FORM_data1,
		DW_AT_producer, DW_FORM_string, 0, 0,
	ABBREV_FILLER, ULEB3(DW_TAG_lo_user), DW_CHILDREN_no,
		ULEB2(DW_AT_lo_user), DW_FORM_block4, 0, 0,
	ABBREV_FUNCTION, DW_TAG_subprogram, DW_CHILDREN_no, DECLARATION,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_high_pc, DW_FORM_data4, 0, 0,
	ABBREV_PARENT_FUNCTION, DW_TAG_subprogram, DW_CHILDREN_yes, DECLARATION,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_high_pc, DW_FORM_data4,
		DW_AT_frame_base, DW_FORM_exprloc, 0, 0,
	ABBREV_ABSTRACT, DW_TAG_subprogram, DW_CHILDREN_no, DECLARATION,
		DW_AT_inline, DW_FORM_data1, 0, 0,
	ABBREV_INLINED, DW_TAG_inlined_subroutine, DW_CHILDREN_yes,
		DW_AT_abstract_origin, DW_FORM_ref4,
		DW_AT_ranges, DW_FORM_sec_offset,
		DW_AT_call_file, DW_FORM_data2,
		DW_AT_call_line, DW_FORM_data4,
		DW_AT_call_column, DW_FORM_data4, 0, 0,
	ABBREV_PARAMETER, DW_TAG_formal_parameter, DW_CHILDREN_no, VARIABLE, 0, 0,
	ABBREV_VARIABLE, DW_TAG_variable, DW_CHILDREN_no, VARIABLE, 0, 0,
	ABBREV_BASE_TYPE, DW_TAG_base_type, DW_CHILDREN_no,
		DW_AT_name, DW_FORM_strp,
		DW_AT_encoding, DW_FORM_data1,
		DW_AT_byte_size, DW_FORM_data1, 0, 0,
	ABBREV_POINTER_TYPE, DW_TAG_pointer_type, DW_CHILDREN_no,
		DW_AT_byte_size, DW_FORM_data1, 0, 0,
	ABBREV_NAMESAKE, ULEB3(TAG_NAMESAKE), DW_CHILDREN_no, VARIABLE, 0, 0,
	ABBREV_BLOCK, DW_TAG_lexical_block, DW_CHILDREN_yes,
		DW_AT_ranges, DW_FORM_sec_offset, 0, 0,
	0,
};
/* clang-format on */

const size_t entries_abbreviations_size = sizeof entries_abbreviations;

struct PACKED unit_head {
	uint32_t unit_length;
	uint16_t version;
	uint8_t unit_type, address_size;
	uint32_t debug_abbrev_offset;
	uint8_t abbreviation;
	uint32_t stmt_list, name;
	uint64_t low_pc, high_pc;
	uint8_t language;
	char producer[sizeof PRODUCER];
};

_Static_assert(sizeof(struct unit_head) == ENTRIES_HEAD_SIZE, "");

static uint64_t filler_head(uint32_t size)
{
	return ABBREV_FILLER | (uint64_t)(size - FILLER_HEAD_SIZE) << 8;
}

static void put_filler(uint8_t *at, uint32_t size)
{
	uint64_t head = filler_head(size);

	memcpy(at, &head, FILLER_HEAD_SIZE);
}

void entries_init_unit(uint8_t *unit, uint32_t size, uint32_t line_unit_offset)
{
	*(struct unit_head *)unit = (struct unit_head){
		.unit_length = size - sizeof(uint32_t),
		.version = DWARF_VERSION,
		.unit_type = DW_UT_compile,
		.address_size = sizeof(uint64_t),
		.abbreviation = ABBREV_UNIT,
		.stmt_list = line_unit_offset,
		/* Debuggers leave the names of C alone. Other languages decorate them. */
		.language = DW_LANG_C99,
		.producer = PRODUCER,
	};
	put_filler(unit + ENTRIES_HEAD_SIZE, size - ENTRIES_HEAD_SIZE - 1);
	unit[size - 1] = ABBREV_END_OF_CHILDREN;
}

void entries_set_name(uint8_t *unit, uint32_t file)
{
	((struct unit_head *)unit)->name = file;
}

void entries_set_range(uint8_t *unit, uint64_t start, uint64_t end)
{
	publish_u64(unit + offsetof(struct unit_head, high_pc), end);
	publish_u64(unit + offsetof(struct unit_head, low_pc), start);
}

static uint32_t relocate_list(uint32_t offset, enum part part, const struct relocation *relocation)
{
	offset += relocation->shift[part];
	((struct list_head *)(relocation->target->parts[part] + offset))->base_address =
		relocation->function->start;
	return offset;
}

static inline void relocate_function(struct function_entry *entry, struct relocation *relocation)
{
	entry->name += relocation->shift[PART_STRINGS];
	entry->file = file_map_number(&relocation->files, entry->file);
	entry->low_pc = relocation->function->start;
}

/* Returns the entry's size. */
static size_t relocate_entry(void *copy, uint8_t abbreviation, struct relocation *relocation)
{
	uint32_t string_shift = relocation->shift[PART_STRINGS];
	uint32_t entry_shift = relocation->shift[PART_ENTRIES];
	struct abstract_entry *abstract = copy;
	struct inlined_entry *inlined = copy;
	struct block_entry *block = copy;
	struct variable_entry *variable = copy;
	struct base_type_entry *base_type = copy;

	switch (abbreviation) {
	case ABBREV_PARENT_FUNCTION:
		relocate_function(copy, relocation);
		return sizeof(struct parent_function_entry);
	case ABBREV_ABSTRACT:
		abstract->name += string_shift;
		abstract->file = file_map_number(&relocation->files, abstract->file);
		return sizeof *abstract;
	case ABBREV_INLINED:
		inlined->origin += entry_shift;
		inlined->ranges = relocate_list(inlined->ranges, PART_RANGES, relocation);
		inlined->call_file = file_map_number(&relocation->files, inlined->call_file);
		return sizeof *inlined;
	case ABBREV_BLOCK:
		block->ranges = relocate_list(block->ranges, PART_RANGES, relocation);
		return sizeof *block;
	case ABBREV_NAMESAKE:
	case ABBREV_PARAMETER:
	case ABBREV_VARIABLE:
		variable->name += string_shift;
		variable->type += entry_shift;
		variable->locations =
			relocate_list(variable->locations, PART_LOCATIONS, relocation);
		return sizeof *variable;
	case ABBREV_BASE_TYPE:
		base_type->name += string_shift;
		return sizeof *base_type;
	case ABBREV_POINTER_TYPE:
		return sizeof(struct pointer_type_entry);
	default:
		return 1;
	}
}

OUT_OF_LINE static void relocate_entries(uint8_t *to, const uint8_t *from, uint32_t size,
					 struct relocation *relocation)
{
	for (size_t i = 0; i < size;)
		i += relocate_entry(to + i, from[i], relocation);
}

void entries_publish(uint8_t *at, uint32_t spare, struct relocation *relocation)
{
	const uint8_t *from = function_part(relocation->function, PART_ENTRIES);
	uint32_t size = function_part_size(relocation->function, PART_ENTRIES);

	if (*from == ABBREV_FUNCTION)
		relocate_function((struct function_entry *)at, relocation);
	else
		relocate_entries(at, from, size, relocation);
	put_filler(at + size, spare + FILLER_HEAD_SIZE);

	/* The store also covers three bytes of the name that follows the head. */
	uint64_t name = load_u32(from + FILLER_HEAD_SIZE) + relocation->shift[PART_STRINGS];

	publish_u64(at, *from | (uint64_t)load_u32(from + 1) << 8 | name << 8 * FILLER_HEAD_SIZE);
}

void entries_erase(uint8_t *at, uint32_t size)
{
	publish_u64(at, filler_head(size));
}
