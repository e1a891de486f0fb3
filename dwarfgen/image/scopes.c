#include "dwarfgen/image/scopes.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/image/entry-layout.h"
#include "dwarfgen/image/variables.h"

/* All links are indexes, and 0 ends a list. A variable's is one more than in the description. */
struct scope {
	uint32_t first_child, next_sibling, first_range, last_range, first_variable;
	uint32_t origin; /* The offset of its abstract entry. */
};

struct range {
	uint32_t start, end, next; /* end is 0 while the range is open. */
};

struct tree {
	struct writer *parts;
	const struct jitreg_code *code;
	const struct function_note *note;
	struct scope *scopes; /* By inlining id. */
	uint32_t *next_variable;
	struct writer ranges;
	struct type_entries types;
};

static struct range *range_at(const struct tree *tree, uint32_t index)
{
	return (struct range *)tree->ranges.bytes + index;
}

static uint32_t parent_of(const struct tree *tree, uint32_t id)
{
	return tree->code->inlines[id - 1].parent;
}

static bool open_range(struct tree *tree, struct scope *scope, uint32_t start)
{
	uint32_t index = (uint32_t)(tree->ranges.size / sizeof(struct range));

	if (!writer_extend(&tree->ranges, sizeof(struct range)))
		return false;
	*range_at(tree, index) = (struct range){.start = start};
	if (scope->last_range)
		range_at(tree, scope->last_range)->next = index;
	else
		scope->first_range = index;
	scope->last_range = index;
	return true;
}

static bool is_open(const struct tree *tree, const struct scope *scope)
{
	return scope->last_range && !range_at(tree, scope->last_range)->end;
}

/* The instructions of an inlined call also belong to each call that it is inlined in. Those that
 * both ids are in go on, so the work does not grow with their number. */
static bool change_scope(struct tree *tree, uint32_t from, uint32_t to, uint32_t offset)
{
	for (; to && !is_open(tree, &tree->scopes[to]); to = parent_of(tree, to))
		if (!open_range(tree, &tree->scopes[to], offset))
			return false;
	for (; from != to; from = parent_of(tree, from))
		range_at(tree, tree->scopes[from].last_range)->end = offset;
	return true;
}

static bool build_tree(struct tree *tree)
{
	const struct jitreg_code *code = tree->code;
	uint32_t id = 0;

	for (size_t i = 0; i < code->position_count; i++) {
		const struct jitreg_position *position = &code->positions[i];
		size_t end = i + 1 < code->position_count ? position[1].offset : code->size;

		if (position->inlined == id || position->offset == end)
			continue;
		if (!change_scope(tree, id, position->inlined, position->offset))
			return false;
		id = position->inlined;
	}
	change_scope(tree, id, 0, (uint32_t)code->size);

	/* Backwards, so that the lists come out in order. A call with no instructions is left out.
	 */
	for (id = (uint32_t)code->inline_count; id; id--) {
		struct scope *parent = &tree->scopes[parent_of(tree, id)];

		if (!tree->scopes[id].first_range)
			continue;
		tree->scopes[id].next_sibling = parent->first_child;
		parent->first_child = id;
	}
	for (uint32_t i = (uint32_t)code->variable_count; i; i--) {
		struct scope *scope = &tree->scopes[code->variables[i - 1].inlined];

		tree->next_variable[i - 1] = scope->first_variable;
		scope->first_variable = i;
	}
	return true;
}

static void write_abstract_entries(struct tree *tree)
{
	struct writer *out = &tree->parts[PART_ENTRIES];

	for (uint32_t id = 1; id <= tree->code->inline_count; id++) {
		const struct inline_note *call = &inline_notes(tree->note)[id - 1];
		struct abstract_entry entry = {ABBREV_ABSTRACT, call->line, call->name, call->file,
					       DW_INL_inlined};

		if (!tree->scopes[id].first_range)
			continue;
		tree->scopes[id].origin = (uint32_t)out->size;
		writer_bytes(out, &entry, sizeof entry);
	}
}

static uint32_t write_ranges(const struct tree *tree, uint32_t index)
{
	struct writer *out = &tree->parts[PART_RANGES];
	struct list_head head = {DW_RLE_base_address, (uintptr_t)tree->code->start};
	uint32_t offset = (uint32_t)out->size;

	writer_bytes(out, &head, sizeof head);
	for (; index; index = range_at(tree, index)->next) {
		uint8_t *at = writer_room(out, 1 + 2 * MAX_LEB_SIZE);

		if (!at)
			break;
		*at = DW_RLE_offset_pair;
		at = put_uleb(at + 1, range_at(tree, index)->start);
		writer_commit(out, put_uleb(at, range_at(tree, index)->end));
	}
	writer_u8(out, DW_RLE_end_of_list);
	return offset;
}

static void write_inlined_entry(const struct tree *tree, uint32_t id)
{
	const struct inline_note *call = &inline_notes(tree->note)[id - 1];
	uint16_t file = note_file(tree->note, call->parent);
	struct inlined_entry entry = {
		.abbreviation = ABBREV_INLINED,
		.origin = tree->scopes[id].origin,
		.ranges = write_ranges(tree, tree->scopes[id].first_range),
		.call_file = file,
		.call_line = file == NO_FILE ? 0 : call->call_line,
		.call_column = call->call_column,
	};

	writer_bytes(&tree->parts[PART_ENTRIES], &entry, sizeof entry);
}

/* The children of the function's entry, depth first. */
static void write_children(struct tree *tree)
{
	for (uint32_t id = 0;; write_inlined_entry(tree, id)) {
		for (uint32_t i = tree->scopes[id].first_variable; i;
		     i = tree->next_variable[i - 1])
			variable_write(tree->parts, &tree->types, (uintptr_t)tree->code->start,
				       &tree->code->variables[i - 1]);
		if (tree->scopes[id].first_child) {
			id = tree->scopes[id].first_child;
			continue;
		}
		for (;; id = parent_of(tree, id)) {
			writer_u8(&tree->parts[PART_ENTRIES], ABBREV_END_OF_CHILDREN);
			if (!id)
				return;
			if (tree->scopes[id].next_sibling)
				break;
		}
		id = tree->scopes[id].next_sibling;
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

static void write_tree(struct tree *tree, uint32_t name)
{
	struct parent_function_entry entry = {.frame_base_size = 1,
					      .frame_base = DW_OP_call_frame_cfa};

	fill_function_entry(&entry.function, ABBREV_PARENT_FUNCTION, tree->code, tree->note->file,
			    name);
	if (!build_tree(tree))
		return;
	write_abstract_entries(tree);
	writer_bytes(&tree->parts[PART_ENTRIES], &entry, sizeof entry);
	variable_types_write(tree->parts, tree->code, &tree->types);
	write_children(tree);
}

OUT_OF_LINE static void write_with_children(struct writer *parts, const struct jitreg_code *code,
					    const struct function_note *note, uint32_t name)
{
	size_t scopes_size = (code->inline_count + 1) * sizeof(struct scope);
	struct tree tree = {.parts = parts, .code = code, .note = note};
	struct scope link_storage[32];
	struct range range_storage[64];
	struct writer links;

	writer_init(&links, link_storage, sizeof link_storage);
	writer_init(&tree.ranges, range_storage, sizeof range_storage);
	writer_extend(&tree.ranges, sizeof(struct range)); /* Index 0 ends a list. */
	tree.scopes = writer_extend(&links, scopes_size + code->variable_count * sizeof(uint32_t));
	if (tree.scopes) {
		memset(tree.scopes, 0, scopes_size);
		tree.next_variable = (uint32_t *)(links.bytes + scopes_size);
		write_tree(&tree, name);
	}
	if (links.error || tree.ranges.error)
		parts[PART_ENTRIES].error = links.error ? links.error : tree.ranges.error;
	writer_deinit(&tree.ranges);
	writer_deinit(&links);
}

void scopes_write(struct writer parts[PART_COUNT], const struct jitreg_code *code,
		  const struct function_note *note, uint32_t name)
{
	if (code->inline_count || code->variable_count) {
		write_with_children(parts, code, note, name);
		return;
	}

	struct function_entry *entry = writer_extend(&parts[PART_ENTRIES], sizeof *entry);

	if (entry)
		fill_function_entry(entry, ABBREV_FUNCTION, code, note->file, name);
}
