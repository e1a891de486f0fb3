#include "dwarfgen/object/dwarf.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/base/sort.h"
#include "dwarfgen/object/units.h"

struct source_abbreviation {
	uint64_t code, tag;
	bool has_children;
	struct reader attributes;
};

enum entry_field {
	FIELD_NAME,
	FIELD_ORIGIN,
	FIELD_LOW_PC,
	FIELD_HIGH_PC,
	FIELD_RANGES,
	FIELD_FILE,
	FIELD_LINE,
	FIELD_CALL_FILE,
	FIELD_CALL_LINE,
	FIELD_CALL_COLUMN,
	FIELD_LINE_TABLE,
	FIELD_FOLDER,
	FIELD_STRINGS_BASE,
	FIELD_ADDRESSES_BASE,
	FIELD_RANGES_BASE,
	FIELD_COUNT
};

static const uint8_t attribute_of_field[FIELD_COUNT] = {
	DW_AT_name,
	DW_AT_abstract_origin,
	DW_AT_low_pc,
	DW_AT_high_pc,
	DW_AT_ranges,
	DW_AT_decl_file,
	DW_AT_decl_line,
	DW_AT_call_file,
	DW_AT_call_line,
	DW_AT_call_column,
	DW_AT_stmt_list,
	DW_AT_comp_dir,
	DW_AT_str_offsets_base,
	DW_AT_addr_base,
	DW_AT_rnglists_base,
};

struct source_entry {
	uint64_t tag; /* 0 at the end of a list of children. */
	bool has_children;
	struct form_value fields[FIELD_COUNT];
};

struct attribute_spec {
	uint64_t name, form, constant;
};

static bool next_attribute(struct reader *in, struct attribute_spec *attribute)
{
	attribute->name = reader_uleb(in);
	attribute->form = reader_uleb(in);
	attribute->constant =
		attribute->form == DW_FORM_implicit_const ? (uint64_t)reader_sleb(in) : 0;
	return attribute->name;
}

static void read_abbreviations(struct source_unit *unit, uint64_t offset)
{
	struct dwarf_input *input = unit->input;
	struct reader in = dwarf_section_at(input, DEBUG_ABBREV, offset);
	struct source_abbreviation next;
	struct attribute_spec attribute;

	unit->first_abbreviation = WRITER_COUNT(&input->abbreviations, struct source_abbreviation);
	while ((next.code = reader_uleb(&in)) && dwarf_spend(input, sizeof next)) {
		next.tag = reader_uleb(&in);
		next.has_children = reader_u8(&in);
		next.attributes = in;
		while (next_attribute(&in, &attribute) && dwarf_spend(input, 1))
			continue;
		unit->abbreviation_count += WRITER_PUSH(&input->abbreviations, next);
	}
}

/* Producers number them from 1, mostly. */
static const struct source_abbreviation *find_abbreviation(const struct source_unit *unit,
							   uint64_t code)
{
	const struct source_abbreviation *all =
		WRITER_ITEMS(&unit->input->abbreviations, struct source_abbreviation);
	size_t first = unit->first_abbreviation;

	if (code <= unit->abbreviation_count && all[first + code - 1].code == code)
		return &all[first + code - 1];
	for (size_t i = 0; i < unit->abbreviation_count && dwarf_spend(unit->input, 1); i++)
		if (all[first + i].code == code)
			return &all[first + i];
	return NULL;
}

static bool read_entry(const struct source_unit *unit, struct reader *in,
		       struct source_entry *entry)
{
	uint64_t code = reader_uleb(in);
	const struct source_abbreviation *kind = code ? find_abbreviation(unit, code) : NULL;
	struct attribute_spec attribute;

	*entry = (struct source_entry){0};
	if (!kind)
		return !code && !in->failed;
	entry->tag = kind->tag;
	entry->has_children = kind->has_children;
	for (struct reader list = kind->attributes; next_attribute(&list, &attribute);) {
		const uint8_t *start = in->at;
		struct form_value value =
			attribute.form == DW_FORM_implicit_const
				? (struct form_value){attribute.form, attribute.constant}
				: form_read(unit, in, attribute.form);

		if (!dwarf_spend(unit->input, 1 + (uint64_t)(in->at - start)))
			return false;
		if (attribute.name == DW_AT_specification)
			attribute.name = DW_AT_abstract_origin;
		for (int field = 0; field < FIELD_COUNT; field++)
			if (attribute_of_field[field] == attribute.name)
				entry->fields[field] = value;
	}
	return !in->failed;
}

static void read_unit(struct dwarf_input *input, uint64_t offset, struct reader in)
{
	struct source_unit unit = {.input = input, .offset = offset, .version = reader_u16(&in)};
	uint8_t kind = unit.version >= 5 ? reader_u8(&in) : DW_UT_compile;
	uint8_t address_size = unit.version >= 5 ? reader_u8(&in) : 0;
	uint32_t abbreviations = reader_u32(&in);
	struct source_entry root;

	if ((address_size ?: reader_u8(&in)) != sizeof(uint64_t) || kind != DW_UT_compile ||
	    unit.version < 2 || unit.version > DWARF_VERSION)
		return;
	read_abbreviations(&unit, abbreviations);
	unit.entries = in;
	if (!read_entry(&unit, &in, &root))
		return;
	unit.strings_base = root.fields[FIELD_STRINGS_BASE].number;
	unit.addresses_base = root.fields[FIELD_ADDRESSES_BASE].number;
	unit.ranges_base = root.fields[FIELD_RANGES_BASE].number;
	form_address(&unit, root.fields[FIELD_LOW_PC], &unit.low_pc);
	if (root.fields[FIELD_LINE_TABLE].form)
		line_table_read(&unit, root.fields[FIELD_LINE_TABLE].number,
				form_string(&unit, root.fields[FIELD_FOLDER]));
	WRITER_PUSH(&input->units, unit);
}

/* Returns the entry's unit, or NULL. There is at least one unit. */
static const struct source_unit *read_entry_at(struct dwarf_input *input, uint64_t offset,
					       struct source_entry *entry)
{
	const struct source_unit *unit = WRITER_ITEMS(&input->units, struct source_unit);
	struct reader in = dwarf_section_at(input, DEBUG_INFO, offset);

	for (size_t count = WRITER_COUNT(&input->units, struct source_unit); count > 1;
	     count -= count / 2)
		unit += unit[count / 2].offset <= offset ? count / 2 : 0;
	return read_entry(unit, &in, entry) ? unit : NULL;
}

/* An entry leaves what it shares to its origin, and that to its declaration. */
static void read_declaration(const struct source_unit *unit, struct source_entry *entry,
			     struct source_scope *scope)
{
	enum { MOST_HOPS = 4 };
	const struct form_value *fields = entry->fields;
	uint64_t origin;

	for (int hop = 0; unit && hop < MOST_HOPS; hop++) {
		scope->name = scope->name ?: form_string(unit, fields[FIELD_NAME]);
		scope->line = scope->line ?: (uint32_t)fields[FIELD_LINE].number;
		if (!scope->file && fields[FIELD_FILE].form)
			scope->file = source_unit_file(unit, fields[FIELD_FILE].number);
		if (!form_reference(unit, fields[FIELD_ORIGIN], &origin))
			break;
		unit = read_entry_at(unit->input, origin, entry);
	}
	if (scope->name && !*scope->name)
		scope->name = NULL;
}

/* For the scope that comes next. */
static void add_scope_range(struct dwarf_input *input, uint64_t start, uint64_t end)
{
	struct scope_range range = {
		start, end, (uint32_t)WRITER_COUNT(&input->out->scopes, struct source_scope)};

	if (start < end)
		WRITER_PUSH(&input->out->ranges, range);
}

static void read_old_range_list(const struct source_unit *unit, uint64_t offset)
{
	struct reader in = dwarf_section_at(unit->input, DEBUG_RANGES, offset);
	uint64_t base = unit->low_pc;

	while (dwarf_spend(unit->input, sizeof(struct scope_range))) {
		uint64_t start = reader_u64(&in), end = reader_u64(&in);

		if (!start && !end)
			return;
		if (start == UINT64_MAX)
			base = end;
		else
			add_scope_range(unit->input, base + start, base + end);
	}
}

static uint64_t take_address(const struct source_unit *unit, struct reader *in, bool is_index)
{
	uint64_t address;

	form_address(unit, form_read(unit, in, is_index ? DW_FORM_addrx : DW_FORM_addr), &address);
	return address;
}

static void read_range_list(const struct source_unit *unit, struct form_value list)
{
	struct dwarf_input *input = unit->input;
	struct reader offsets = dwarf_section_at(
		input, DEBUG_RNGLISTS, unit->ranges_base + list.number * sizeof(uint32_t));
	struct reader in = dwarf_section_at(input, DEBUG_RNGLISTS,
					    list.form == DW_FORM_rnglistx
						    ? unit->ranges_base + reader_u32(&offsets)
						    : list.number);
	uint64_t base = unit->low_pc;

	for (uint8_t kind; (kind = reader_u8(&in)) && kind <= DW_RLE_start_length &&
			   dwarf_spend(input, sizeof(struct scope_range));) {
		bool is_index = kind < DW_RLE_offset_pair;
		uint64_t start = kind == DW_RLE_offset_pair ? base + reader_uleb(&in)
							    : take_address(unit, &in, is_index);

		if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
			base = start;
		else if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx)
			add_scope_range(input, start, take_address(unit, &in, is_index));
		else
			add_scope_range(input, start,
					(kind == DW_RLE_offset_pair ? base : start) +
						reader_uleb(&in));
	}
}

/* False if it has no code. */
static bool read_ranges(const struct source_unit *unit, const struct form_value *fields)
{
	size_t before = unit->input->out->ranges.size;
	uint64_t start, end;

	if (fields[FIELD_RANGES].form && unit->version >= 5)
		read_range_list(unit, fields[FIELD_RANGES]);
	else if (fields[FIELD_RANGES].form)
		read_old_range_list(unit, fields[FIELD_RANGES].number);
	else if (form_address(unit, fields[FIELD_LOW_PC], &start))
		add_scope_range(unit->input, start,
				form_address(unit, fields[FIELD_HIGH_PC], &end) ? end
										: start + end);
	return unit->input->out->ranges.size > before;
}

/* The scopes around the entry that is being read. */
struct open_scopes {
	size_t count;
	struct {
		uint32_t scope;
		uint32_t depth; /* Among all entries. */
	} items[SCOPE_DEPTH_LIMIT];
};

static void read_scope(const struct source_unit *unit, struct source_entry *entry,
		       struct open_scopes *open, uint32_t depth)
{
	struct writer *scopes = &unit->input->out->scopes;
	const struct form_value *fields = entry->fields;
	uint32_t index = (uint32_t)WRITER_COUNT(scopes, struct source_scope);
	bool is_call = entry->tag == DW_TAG_inlined_subroutine;

	if (open->count == SCOPE_DEPTH_LIMIT || (is_call && !open->count) ||
	    !read_ranges(unit, fields))
		return;

	struct source_scope scope = {
		.parent = is_call ? open->items[open->count - 1].scope : index,
		.call_file = fields[FIELD_CALL_FILE].form
				     ? source_unit_file(unit, fields[FIELD_CALL_FILE].number)
				     : 0,
		.call_line = (uint32_t)fields[FIELD_CALL_LINE].number,
		.call_column = (uint32_t)fields[FIELD_CALL_COLUMN].number,
	};

	read_declaration(unit, entry, &scope);
	WRITER_PUSH(scopes, scope);
	open->items[open->count].scope = index;
	open->items[open->count++].depth = depth;
}

OUT_OF_LINE static void read_scopes(const struct source_unit *unit)
{
	struct open_scopes open;
	struct source_entry entry;
	uint32_t depth = 0;

	open.count = 0;
	for (struct reader in = unit->entries; reader_left(&in) && read_entry(unit, &in, &entry);) {
		bool has_children = entry.has_children;

		while (open.count && open.items[open.count - 1].depth >= depth)
			open.count--;
		if (!entry.tag)
			depth -= depth != 0;
		else if (entry.tag == DW_TAG_subprogram || entry.tag == DW_TAG_inlined_subroutine)
			read_scope(unit, &entry, &open, depth);
		depth += has_children;
	}
}

OUT_OF_LINE static bool sort_by_address(struct object_dwarf *dwarf)
{
	return SORT_BY(WRITER_ITEMS(&dwarf->rows, struct source_row),
		       WRITER_COUNT(&dwarf->rows, struct source_row), start) &&
	       SORT_BY(WRITER_ITEMS(&dwarf->ranges, struct scope_range),
		       WRITER_COUNT(&dwarf->ranges, struct scope_range), start);
}

bool object_dwarf_init(struct object_dwarf *dwarf, const struct elf_object *object)
{
	enum { BUDGET_PER_BYTE = 32, LEAST_BUDGET = 1 << 20 };
	static const char *const names[DEBUG_SECTION_COUNT] = {
		".debug_info", ".debug_abbrev",	  ".debug_line",
		".debug_str",  ".debug_line_str", ".debug_str_offsets",
		".debug_addr", ".debug_ranges",	  ".debug_rnglists"};
	struct dwarf_input input = {.budget = LEAST_BUDGET + BUDGET_PER_BYTE * object->size,
				    .out = dwarf};

	*dwarf = (struct object_dwarf){0};
	writer_u8(&dwarf->paths, '\0');
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++)
		input.sections[i] = elf_object_contents(object, elf_object_find(object, names[i]));
	for (struct reader in = input.sections[DEBUG_INFO]; reader_left(&in);) {
		uint64_t offset = (uint64_t)(in.at - input.sections[DEBUG_INFO].at);

		read_unit(&input, offset, dwarf_take_unit(&in));
	}
	for (size_t i = 0; i < WRITER_COUNT(&input.units, struct source_unit); i++)
		read_scopes(WRITER_ITEMS(&input.units, struct source_unit) + i);

	int errors = input.units.error | input.abbreviations.error | input.files.error |
		     dwarf->paths.error | dwarf->rows.error | dwarf->scopes.error |
		     dwarf->ranges.error;

	writer_deinit(&input.units);
	writer_deinit(&input.abbreviations);
	writer_deinit(&input.files);
	return !errors && sort_by_address(dwarf);
}

void object_dwarf_deinit(struct object_dwarf *dwarf)
{
	writer_deinit(&dwarf->paths);
	writer_deinit(&dwarf->rows);
	writer_deinit(&dwarf->scopes);
	writer_deinit(&dwarf->ranges);
}
