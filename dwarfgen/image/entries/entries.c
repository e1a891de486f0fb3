#include "dwarfgen/image/entries/entries.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/image/abbreviations.h"

#define PRODUCER "jitreg"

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

void entries_init_unit(uint8_t *unit, uint32_t size, uint32_t line_unit_offset,
		       enum dialect dialect)
{
	*(struct unit_head *)unit = (struct unit_head){
		.unit_length = size - sizeof(uint32_t),
		.version = DWARF_VERSION,
		.unit_type = DW_UT_compile,
		.address_size = sizeof(uint64_t),
		.debug_abbrev_offset = abbreviations_offset(dialect),
		.abbreviation = ABBREV_UNIT,
		.stmt_list = line_unit_offset,
		/* Debuggers leave the names of C alone, and match them as they are. */
		.language = dialect == DIALECT_CPLUSPLUS ? DW_LANG_C_plus_plus_14 : DW_LANG_C99,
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

static void shift_field(uint8_t *field, enum part part, const struct relocation *relocation)
{
	store_u32(field, load_u32(field) + relocation->shift[part]);
}

static void relocate_list(uint8_t *field, enum part part, const struct relocation *relocation)
{
	shift_field(field, part, relocation);
	((struct list_head *)(relocation->target->parts[part] + load_u32(field)))->base_address =
		relocation->function->start;
}

static void relocate_file_field(uint8_t *field, struct relocation *relocation)
{
	uint16_t file;

	memcpy(&file, field, sizeof file);
	file = file_map_number(&relocation->files, file);
	memcpy(field, &file, sizeof file);
}

static void relocate_entry(uint8_t *entry, const struct entry_shape *shape,
			   struct relocation *relocation)
{
	if (shape->name)
		shift_field(entry + shape->name, PART_STRINGS, relocation);
	if (shape->linkage_name)
		shift_field(entry + shape->linkage_name, PART_STRINGS, relocation);
	if (shape->reference)
		shift_field(entry + shape->reference, PART_ENTRIES, relocation);
	if (shape->file)
		relocate_file_field(entry + shape->file, relocation);
	if (shape->low_pc)
		store_u64(entry + shape->low_pc, relocation->function->start);
	if (shape->ranges)
		relocate_list(entry + shape->ranges, PART_RANGES, relocation);
	if (shape->locations)
		relocate_list(entry + shape->locations, PART_LOCATIONS, relocation);
}

/* Returns the 32 bits that follow the head. */
FLATTEN OUT_OF_LINE static uint32_t relocate_entries(uint8_t *to, const uint8_t *from,
						     uint32_t size, struct relocation *relocation)
{
	for (size_t i = 0; i < size; i += entry_shapes[from[i]].size) {
		/* The commonest shapes are constants here, so the compiler drops their tests. */
		switch (from[i]) {
		case ABBREV_END_OF_CHILDREN:
			break;
		case ABBREV_ABSTRACT:
			relocate_entry(to + i, &entry_shapes[ABBREV_ABSTRACT], relocation);
			break;
		case ABBREV_INLINED:
			relocate_entry(to + i, &entry_shapes[ABBREV_INLINED], relocation);
			break;
		case ABBREV_PARAMETER:
		case ABBREV_VARIABLE:
			relocate_entry(to + i, &entry_shapes[ABBREV_VARIABLE], relocation);
			break;
		default:
			relocate_entry(to + i, &entry_shapes[from[i]], relocation);
		}
	}
	return load_u32(to + FILLER_HEAD_SIZE);
}

static inline uint32_t relocate_function(struct function_entry *entry,
					 const struct function_entry *from,
					 struct relocation *relocation)
{
	uint32_t name = from->name + relocation->shift[PART_STRINGS];

	entry->name = name;
	entry->file = file_map_number(&relocation->files, from->file);
	entry->low_pc = relocation->function->start;
	return name;
}

void entries_publish(uint8_t *at, uint32_t spare, struct relocation *relocation)
{
	const uint8_t *from = function_part(relocation->function, PART_ENTRIES);
	uint32_t size = function_part_size(relocation->function, PART_ENTRIES);
	uint64_t after_head =
		*from == ABBREV_FUNCTION
			? relocate_function((void *)at, (const void *)from, relocation)
			: relocate_entries(at, from, size, relocation);

	put_filler(at + size, spare + FILLER_HEAD_SIZE);
	/* The store also covers three bytes that follow the head. */
	publish_u64(at,
		    *from | (uint64_t)load_u32(from + 1) << 8 | after_head << 8 * FILLER_HEAD_SIZE);
}

void entries_erase(uint8_t *at, uint32_t size)
{
	publish_u64(at, filler_head(size));
}
