/* Reads back what dwarfgen/image/entries/scopes.c writes. Each function returns false for damaged
 * DWARF. */
#include "dwarfgen/image/abbreviations.h"
#include "dwarfgen/image/description.h"
#include "tools/code/positions.h"
#include "tools/formats/image/types.h"

/* An entry whose children are being read. */
struct open_entry {
	uint32_t inlined;
	bool is_stretch;    /* Its variables are copies. */
	const char *prefix; /* The namespaces so far, as in "ns::". */
};

struct search {
	struct image_details *details;
	struct jitreg_code *code;
	ARRAY(struct open_entry) open;
};

static bool read_place(struct reader in, struct jitreg_location *location)
{
	uint8_t operation = reader_u8(&in);

	if (operation == DW_OP_regx || operation == DW_OP_bregx) {
		location->place =
			operation == DW_OP_regx ? JITREG_PLACE_REGISTER : JITREG_PLACE_MEMORY;
		location->reg = (uint32_t)min_u64(reader_uleb(&in), UINT32_MAX);
		location->value = operation == DW_OP_bregx ? reader_sleb(&in) : 0;
	} else if (operation == DW_OP_fbreg) {
		location->place = JITREG_PLACE_FRAME;
		location->value = reader_sleb(&in);
	} else if (operation == DW_OP_implicit_value) {
		uint64_t size = reader_uleb(&in);
		const uint8_t *bits = reader_take(&in, size);

		location->place = JITREG_PLACE_CONSTANT;
		if (bits)
			memcpy(&location->value, bits, min_u64(size, sizeof location->value));
	} else {
		return false;
	}
	return !in.failed && !reader_left(&in);
}

static bool read_list(struct image_details *details, uint64_t offset)
{
	struct reader in = details->location_lists;
	uint8_t kind;

	reader_take(&in, offset);
	if (reader_u8(&in) != DW_LLE_base_address)
		return false;
	reader_u64(&in);
	while ((kind = reader_u8(&in)) == DW_LLE_offset_pair) {
		struct jitreg_location location = {0};

		location.start = (uint32_t)reader_uleb(&in);
		location.end = (uint32_t)reader_uleb(&in);
		if (!read_place(reader_part(&in, reader_uleb(&in)), &location))
			return false;
		ARRAY_PUSH(&details->locations, location);
	}
	return kind == DW_LLE_end_of_list && !in.failed;
}

static bool read_variable(struct image_details *details, const struct variable_entry *entry,
			  uint32_t inlined)
{
	size_t before = details->locations.count;

	if (!read_list(details, entry->locations))
		return false;
	ARRAY_PUSH(&details->variables,
		   (struct jitreg_variable){
			   .name = image_string(details->image, entry->name),
			   .type = entry->type,
			   .is_argument = entry->abbreviation == ABBREV_PARAMETER,
			   .inlined = inlined,
			   .location_count = details->locations.count - before,
		   });
	return details->locations.count <= LIMIT_ELEMENTS;
}

/* Of the calls and blocks that the first of these ranges is in, the child of parent. 0 for none. */
static uint32_t inlining_id(const struct search *search, uint32_t ranges, uint32_t parent)
{
	const struct jitreg_code *code = search->code;
	struct reader in = search->details->range_lists;

	reader_take(&in, (uint64_t)ranges + sizeof(struct list_head));
	if (reader_u8(&in) != DW_RLE_offset_pair)
		return 0;

	uint32_t id = position_at(code->positions, code->position_count, reader_uleb(&in)).inlined;

	while (id && code->inlines[id - 1].parent != parent)
		id = code->inlines[id - 1].parent;
	return id;
}

static bool read_entry(struct search *search, const uint8_t *entry, uint32_t offset)
{
	enum { MOST_OPEN_ENTRIES = 2 * LIMIT_INLINE_DEPTH + 20 };
	struct image_details *details = search->details;
	const struct entry_shape *shape = &entry_shapes[*entry];
	struct open_entry scope = search->open.items[search->open.count - 1];

	if (*entry == ABBREV_END_OF_CHILDREN)
		return --search->open.count;
	if (shape->locations)
		return scope.is_stretch ||
		       read_variable(details, (const void *)entry, scope.inlined);
	if (shape->low_pc && shape->reference) {
		search->code->has_return_type = true;
		search->code->return_type = load_u32(entry + shape->reference);
	}
	scope.is_stretch = *entry == ABBREV_STRETCH;
	if (shape->ranges && !scope.is_stretch) {
		scope.inlined = inlining_id(search, load_u32(entry + shape->ranges), scope.inlined);
		if (!scope.inlined)
			return false;
	}
	if (*entry == ABBREV_NAMESPACE) {
		const char *name = image_string(details->image, load_u32(entry + shape->name));

		if (strlen(scope.prefix) > LIMIT_STRING_SIZE)
			return false;
		scope.prefix = intern_joined(
			details, intern_joined(details, scope.prefix, name ?: ""), "::");
	}
	if (shape->has_children)
		ARRAY_PUSH(&search->open, scope);
	return search->open.count <= MOST_OPEN_ENTRIES &&
	       image_types_add(details, entry, offset, scope.prefix);
}

bool image_read_variables(struct image_details *details, const struct function_dwarf *dwarf,
			  struct jitreg_code *code)
{
	struct search search = {.details = details, .code = code};
	bool intact = true;

	details->variables.count = details->locations.count = 0;
	image_types_clear(details);
	ARRAY_PUSH(&search.open, (struct open_entry){.prefix = ""});
	/* The index has found these entries whole. Only damage puts a filler among them. */
	for (const uint8_t *entry = dwarf->entries.at; intact && entry < dwarf->entries.end;
	     entry += entry_shapes[*entry].size)
		intact = *entry != ABBREV_FILLER &&
			 read_entry(&search, entry, (uint32_t)(entry - dwarf->unit_start));
	free(search.open.items);
	ARRAY_RESERVE(&details->locations, 0);
	for (size_t i = 0, first = 0; i < details->variables.count; i++) {
		details->variables.items[i].locations = details->locations.items + first;
		first += details->variables.items[i].location_count;
	}
	code->variables = details->variables.items;
	code->variable_count = details->variables.count;
	return intact && image_types_resolve(details, code);
}
