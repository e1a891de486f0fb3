#include "dwarfgen/image/entries/scopes.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/image/description.h"
#include "dwarfgen/image/entries/entry-layout.h"
#include "dwarfgen/image/entries/scope-tree.h"
#include "dwarfgen/image/entries/variables.h"
#include "dwarfgen/image/names.h"

#include <errno.h>

struct scope_writer {
	struct scope_tree tree;
	struct writer *parts;
	struct function_note *note;
	size_t first_entry;
	uint32_t *variable_entries;
	struct type_entries types;
};

static void need_dialect(struct scope_writer *out, enum dialect dialect)
{
	if (dialect > out->note->dialect)
		out->note->dialect = dialect;
}

/* Types and namespaces cannot come first: see entry-layout.h. */
static void lead_with_filler(struct scope_writer *out)
{
	struct filler_entry filler = {ABBREV_HEAD, 0};

	if (out->parts[PART_ENTRIES].size == out->first_entry)
		writer_bytes(&out->parts[PART_ENTRIES], &filler, sizeof filler);
}

static struct entry_name open_name(struct scope_writer *out, const char *text, uint32_t offset,
				   const char *linkage_name)
{
	struct entry_name name = {offset, offset, 0};

	if (UNLIKELY(name_is_cplusplus(text) || (linkage_name && name_is_mangled(linkage_name)))) {
		lead_with_filler(out);
		name = names_open_function(out->parts, text, offset, linkage_name);
		need_dialect(out, DIALECT_CPLUSPLUS);
	}
	return name;
}

static void write_abstract_entry(struct scope_writer *out, uint32_t id)
{
	struct writer *entries = &out->parts[PART_ENTRIES];
	const struct inline_note *call = &inline_notes(out->note)[id - 1];
	struct entry_name name =
		open_name(out, out->tree.code->inlines[id - 1].name, call->name, NULL);
	bool is_linked = name.linkage_name != name.name ||
			 name_is_mangled(out->tree.code->inlines[id - 1].name);
	struct abstract_entry entry = {is_linked ? ABBREV_LINKED_ABSTRACT : ABBREV_ABSTRACT,
				       call->line, name.name, call->file, DW_INL_inlined};

	out->tree.scopes[id].origin = (uint32_t)entries->size;
	writer_bytes(entries, &entry, sizeof entry);
	if (is_linked)
		writer_u32(entries, name.linkage_name);
	if (name.depth)
		names_close(out->parts, &name);
}

static uint32_t write_ranges(struct scope_writer *out, uint32_t id)
{
	const struct scope_tree *tree = &out->tree;
	struct writer *list = &out->parts[PART_RANGES];
	struct list_head head = {DW_RLE_base_address, (uintptr_t)tree->code->start};
	uint32_t offset = (uint32_t)list->size;

	writer_bytes(list, &head, sizeof head);
	for (uint32_t i = tree->scopes[id].first_range; i; i = range_at(tree, i)->next) {
		uint8_t *at = writer_room(list, 1 + 2 * MAX_LEB_SIZE);

		if (!at)
			break;
		*at = DW_RLE_offset_pair;
		at = put_uleb(at + 1, range_at(tree, i)->start);
		writer_commit(list, put_uleb(at, range_at(tree, i)->end));
	}
	writer_u8(list, DW_RLE_end_of_list);
	return offset;
}

static void write_inlined_entry(struct scope_writer *out, uint32_t id, uint32_t ranges)
{
	const struct inline_note *call = &inline_notes(out->note)[id - 1];
	uint16_t file = note_file(out->note, call->parent);
	struct inlined_entry entry = {
		.abbreviation = ABBREV_INLINED,
		.origin = out->tree.scopes[id].origin,
		.ranges = ranges,
		.call_file = file,
		.call_line = file == NO_FILE ? 0 : call->call_line,
		.call_column = call->call_column,
	};

	writer_bytes(&out->parts[PART_ENTRIES], &entry, sizeof entry);
}

OUT_OF_LINE static void write_namesakes(struct scope_writer *out, const struct stretch *stretch)
{
	const uint32_t *members =
		WRITER_ITEMS(&out->tree.namesakes.members, uint32_t) + stretch->first_member;

	/* An argument is seen through the block. */
	for (uint32_t i = 0; i < stretch->member_count; i++)
		if (!out->tree.code->variables[members[i]].is_argument)
			variable_write_copy(&out->parts[PART_ENTRIES],
					    out->variable_entries[members[i]]);
}

static void open_scope(struct scope_writer *out, uint32_t id)
{
	bool is_made = is_stretch(&out->tree, id);
	struct block_entry block = {is_made ? ABBREV_STRETCH : ABBREV_BLOCK, write_ranges(out, id)};

	if (!is_made && out->tree.code->inlines[id - 1].name) {
		write_inlined_entry(out, id, block.ranges);
		return;
	}
	need_dialect(out, DIALECT_EXTENDED);
	writer_bytes(&out->parts[PART_ENTRIES], &block, sizeof block);
	if (is_made)
		write_namesakes(out, stretch_of(&out->tree, id));
}

static void write_variables(struct scope_writer *out, uint32_t id)
{
	const struct scope_tree *tree = &out->tree;
	const bool *has_namesake = tree->namesakes.has_namesake;

	for (uint32_t i = tree->scopes[id].first_variable; i; i = tree->next_variable[i - 1]) {
		out->variable_entries[i - 1] = (uint32_t)out->parts[PART_ENTRIES].size;
		variable_write(out->parts, &out->types, tree->code, &tree->code->variables[i - 1],
			       has_namesake && has_namesake[i - 1]);
	}
}

/* The children of the function's entry, depth first. */
static void write_children(struct scope_writer *out)
{
	const struct scope *scopes = out->tree.scopes;

	for (uint32_t id = 0;; open_scope(out, id)) {
		write_variables(out, id);
		if (scopes[id].first_child) {
			id = scopes[id].first_child;
			continue;
		}
		for (;; id = scopes[id].parent) {
			writer_u8(&out->parts[PART_ENTRIES], ABBREV_END_OF_CHILDREN);
			if (!id)
				return;
			if (scopes[id].next_sibling)
				break;
		}
		id = scopes[id].next_sibling;
	}
}

static inline void fill_function_entry(struct function_entry *entry, enum abbreviation abbreviation,
				       const struct jitreg_code *code, uint16_t file, uint32_t name)
{
	entry->abbreviation = abbreviation;
	entry->line = code->line;
	entry->name = name;
	entry->file = file;
	entry->low_pc = (uintptr_t)code->start;
	entry->size = (uint32_t)code->size;
}

static void write_function(struct scope_writer *out, uint32_t name_offset)
{
	const struct jitreg_code *code = out->tree.code;
	struct writer *entries = &out->parts[PART_ENTRIES];
	struct entry_name name = open_name(out, code->name, name_offset, code->linkage_name);
	struct parent_function_entry entry = {.frame_base_size = 1,
					      .frame_base = DW_OP_call_frame_cfa};
	/* abbreviations.c says why variables need that. */
	bool has_both_names = code->variable_count || name.linkage_name != name.name;
	enum abbreviation abbreviation = code->has_return_type ? ABBREV_TYPED_FUNCTION
					 : has_both_names      ? ABBREV_LINKED_FUNCTION
							       : ABBREV_PARENT_FUNCTION;

	fill_function_entry(&entry.function, abbreviation, code, out->note->file, name.name);
	writer_bytes(entries, &entry, sizeof entry);
	if (abbreviation != ABBREV_PARENT_FUNCTION)
		writer_u32(entries, name.linkage_name);
	if (code->has_return_type)
		writer_u32(entries, type_entry(&out->types, code->return_type));
	if (code->variable_count && !description_has_types(code))
		types_write_basic(out->parts, code, &out->types);
	write_children(out);
	if (name.depth)
		names_close(out->parts, &name);
}

static void write_entries(struct scope_writer *out, uint32_t name)
{
	const struct jitreg_code *code = out->tree.code;

	out->first_entry = out->parts[PART_ENTRIES].size;
	if (code->variable_count)
		need_dialect(out, DIALECT_VARIABLES);
	if (out->tree.namesakes.has_namesake)
		need_dialect(out, DIALECT_EXTENDED);
	if (description_has_types(code)) {
		lead_with_filler(out);
		need_dialect(out, types_write(out->parts, code, &out->types));
	}
	if (out->parts[PART_ENTRIES].error)
		return;
	for (uint32_t id = 1; id <= code->inline_count; id++)
		if (out->tree.scopes[id].first_range && code->inlines[id - 1].name)
			write_abstract_entry(out, id);
	write_function(out, name);
}

FLATTEN OUT_OF_LINE static void write_with_children(struct writer *parts,
						    const struct jitreg_code *code,
						    struct function_note *note, uint32_t name)
{
	struct scope_writer out = {.tree.code = code, .parts = parts, .note = note};
	struct scope_tree *tree = &out.tree;
	struct scope link_storage[20];
	struct range range_storage[48];
	struct writer links = WRITER_IN(link_storage);
	int error = code->variable_count < 2 || namesakes_init(&tree->namesakes, code) ? 0 : ENOMEM;

	tree->scope_count = (uint32_t)(1 + code->inline_count +
				       WRITER_COUNT(&tree->namesakes.stretches, struct stretch));
	tree->ranges = WRITER_IN(range_storage);
	writer_extend(&tree->ranges, sizeof(struct range)); /* Index 0 ends a list. */

	size_t scopes_size = tree->scope_count * sizeof(struct scope);

	tree->scopes =
		writer_extend(&links, scopes_size + 2 * code->variable_count * sizeof(uint32_t));
	if (tree->scopes && !error) {
		memset(tree->scopes, 0, scopes_size);
		tree->next_variable = (uint32_t *)(links.bytes + scopes_size);
		out.variable_entries = tree->next_variable + code->variable_count;
		if (scope_tree_build(tree))
			write_entries(&out, name);
	}
	if (error || links.error || tree->ranges.error)
		parts[PART_ENTRIES].error = error ?: links.error ?: tree->ranges.error;
	if (code->variable_count >= 2)
		namesakes_deinit(&tree->namesakes);
	writer_deinit(&out.types.used.defined);
	writer_deinit(&tree->ranges);
	writer_deinit(&links);
}

void scopes_write(struct writer parts[PART_COUNT], const struct jitreg_code *code,
		  struct function_note *note, uint32_t name)
{
	if ((code->inline_count | code->variable_count | code->has_return_type |
	     (uintptr_t)code->linkage_name) ||
	    name_is_cplusplus(code->name)) {
		write_with_children(parts, code, note, name);
		return;
	}

	struct function_entry *entry = writer_extend(&parts[PART_ENTRIES], sizeof *entry);

	if (entry)
		fill_function_entry(entry, ABBREV_FUNCTION, code, note->file, name);
}
