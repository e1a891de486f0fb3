/* Reads back what dwarfgen/image/variables.c writes. Each function returns false for damaged DWARF.
 */
#include "tools/formats/image/details.h"

#include "dwarfgen/image/description.h"
#include "dwarfgen/image/entry-layout.h"
#include "dwarfgen/image/variables.h"
#include "tools/code/positions.h"

enum { IN_BLOCK = 1 << 30 };

struct search {
	struct image_details *details;
	const struct jitreg_code *code;
	Dwarf_Debug debug;
	Dwarf_Error *error;
	Dwarf_Off next_entry;
	ARRAY(uint32_t)
	scopes; /* The open ones: an inlining id, with IN_BLOCK for a block in it. */
};

static bool read_constant(struct search *search, Dwarf_Die entry, Dwarf_Half name,
			  Dwarf_Unsigned *value)
{
	Dwarf_Attribute attribute;

	if (dwarf_attr(entry, name, &attribute, search->error) != DW_DLV_OK)
		return false;

	bool is_offset = name == DW_AT_type || name == DW_AT_location;
	int status = is_offset ? dwarf_global_formref(attribute, value, search->error)
			       : dwarf_formudata(attribute, value, search->error);

	dwarf_dealloc_attribute(attribute);
	return status == DW_DLV_OK;
}

static bool read_type(struct search *search, Dwarf_Die variable, uint32_t *type)
{
	Dwarf_Unsigned offset;
	Dwarf_Unsigned encoding = 0; /* A pointer has none. */
	Dwarf_Unsigned size = 0;
	Dwarf_Die entry;

	if (!read_constant(search, variable, DW_AT_type, &offset) ||
	    dwarf_offdie_b(search->debug, offset, true, &entry, search->error) != DW_DLV_OK)
		return false;
	if (read_constant(search, entry, DW_AT_byte_size, &size))
		read_constant(search, entry, DW_AT_encoding, &encoding);
	dwarf_dealloc_die(entry);
	for (*type = 0; *type <= JITREG_TYPE_POINTER; ++*type)
		if (type_shapes[*type].encoding == encoding && type_shapes[*type].size == size)
			return !*search->error;
	return false;
}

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

/* libdwarf reads past the section, crashes and leaks on a damaged list, so it never sees one. */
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

static bool read_variable(struct search *search, Dwarf_Die entry, bool is_argument, uint32_t id)
{
	struct jitreg_variable variable = {.is_argument = is_argument, .inlined = id};
	size_t before = search->details->locations.count;
	Dwarf_Unsigned list;
	char *name;

	if (dwarf_diename(entry, &name, search->error) != DW_DLV_OK ||
	    !read_type(search, entry, &variable.type) ||
	    !read_constant(search, entry, DW_AT_location, &list) ||
	    !read_list(search->details, list))
		return false;
	variable.name = name;
	variable.location_count = search->details->locations.count - before;
	ARRAY_PUSH(&search->details->variables, variable);
	return search->details->locations.count <= LIMIT_ELEMENTS;
}

/* The offset of one instruction of an inlined call. Its list opens with the function's address. */
static bool read_first_offset(struct search *search, Dwarf_Die call, Dwarf_Unsigned *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Rnglists_Head list;
	Dwarf_Unsigned place;
	Dwarf_Unsigned unused;
	Dwarf_Bool unavailable;
	unsigned size;
	unsigned kind;

	if (dwarf_attr(call, DW_AT_ranges, &attribute, search->error) != DW_DLV_OK)
		return false;

	bool intact = dwarf_global_formref(attribute, &place, search->error) == DW_DLV_OK &&
		      dwarf_rnglists_get_rle_head(attribute, DW_FORM_sec_offset, place, &list,
						  &unused, &unused, search->error) == DW_DLV_OK;

	if (intact) {
		intact = dwarf_get_rnglists_entry_fields_a(list, 1, &size, &kind, offset, &unused,
							   &unavailable, &unused, &unused,
							   search->error) == DW_DLV_OK;
		dwarf_dealloc_rnglists_head(list);
	}
	dwarf_dealloc_attribute(attribute);
	return intact;
}

/* Of the calls that such an instruction is in, it is the one that parent makes. 0 if none is. */
static uint32_t inlining_id(struct search *search, Dwarf_Die call, uint32_t parent)
{
	Dwarf_Unsigned offset;

	if (!read_first_offset(search, call, &offset))
		return 0;

	uint32_t id =
		position_at(search->code->positions, search->code->position_count, offset).inlined;

	while (id && search->code->inlines[id - 1].parent != parent)
		id = search->code->inlines[id - 1].parent;
	return id;
}

/* libdwarf finds the sibling of an entry by passing over all that is under it. With these sizes,
 * each entry is visited once, however deep it is. 0 for a tag that no function has under it. */
static size_t entry_size(Dwarf_Half tag)
{
	switch (tag) {
	case DW_TAG_formal_parameter:
	case DW_TAG_variable:
	case TAG_NAMESAKE:
		return sizeof(struct variable_entry);
	case DW_TAG_lexical_block:
		return sizeof(struct block_entry);
	case DW_TAG_inlined_subroutine:
		return sizeof(struct inlined_entry);
	case DW_TAG_base_type:
		return sizeof(struct base_type_entry);
	case DW_TAG_pointer_type:
		return sizeof(struct pointer_type_entry);
	default:
		return 0;
	}
}

static bool read_entry(struct search *search, Dwarf_Die entry)
{
	uint32_t scope = search->scopes.items[search->scopes.count - 1];
	Dwarf_Half tag;

	if (dwarf_tag(entry, &tag, search->error) != DW_DLV_OK || !entry_size(tag))
		return false;
	search->next_entry += entry_size(tag);
	/* A block's variables are copies. */
	if (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable || tag == TAG_NAMESAKE)
		return scope & IN_BLOCK ||
		       read_variable(search, entry, tag == DW_TAG_formal_parameter, scope);
	if (tag == DW_TAG_lexical_block)
		ARRAY_PUSH(&search->scopes, scope | IN_BLOCK);
	if (tag != DW_TAG_inlined_subroutine)
		return true;
	scope = inlining_id(search, entry, scope & ~IN_BLOCK);
	ARRAY_PUSH(&search->scopes, scope);
	return scope;
}

static bool read_scopes(struct search *search)
{
	ARRAY_PUSH(&search->scopes, 0);
	for (;;) {
		Dwarf_Die entry;
		int status = dwarf_offdie_b(search->debug, search->next_entry, true, &entry,
					    search->error);

		if (status == DW_DLV_NO_ENTRY) { /* The zero that ends a scope. */
			if (!--search->scopes.count)
				return true;
			search->next_entry++;
			continue;
		}
		if (status != DW_DLV_OK)
			return false;

		bool intact = read_entry(search, entry);

		dwarf_dealloc_die(entry);
		if (!intact)
			return false;
	}
}

bool image_read_variables(struct image_details *details, Dwarf_Off entry, struct jitreg_code *code)
{
	struct search search = {details,
				code,
				details->dwarf.debug,
				&details->dwarf.error,
				entry + sizeof(struct parent_function_entry),
				.scopes = {0}};
	Dwarf_Die function;

	details->variables.count = details->locations.count = 0;
	if (dwarf_offdie_b(search.debug, entry, true, &function, search.error) != DW_DLV_OK)
		return false;

	bool intact =
		dwarf_die_abbrev_code(function) != ABBREV_PARENT_FUNCTION || read_scopes(&search);

	dwarf_dealloc_die(function);
	free(search.scopes.items);
	ARRAY_RESERVE(&details->locations, 0);
	for (size_t i = 0, first = 0; i < details->variables.count; i++) {
		details->variables.items[i].locations = details->locations.items + first;
		first += details->variables.items[i].location_count;
	}
	code->variables = details->variables.items;
	code->variable_count = details->variables.count;
	return intact;
}
