#include "dwarfgen/image/scopes.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/image/entry-layout.h"
#include "dwarfgen/image/namesakes.h"
#include "dwarfgen/image/variables.h"

#include <errno.h>

/* The function, an inlined call or a block. The first two go by inlining id, and a block for each
 * stretch of namesakes follows. All links are indexes, and 0 ends a list. A variable's is one more
 * than in the description. */
struct scope {
	uint32_t parent, first_child, next_sibling, first_range, last_range, first_variable;
	uint32_t origin; /* The offset of its abstract entry. */
	uint32_t block; /* While ranges are found: its block at that offset, or 0 if it has none. */
};

struct range {
	uint32_t start, end, next; /* end is 0 while the range is open. */
};

struct tree {
	struct writer *parts;
	const struct jitreg_code *code;
	const struct function_note *note;
	struct scope *scopes;
	uint32_t scope_count;
	uint32_t *next_variable, *variable_entries;
	struct namesakes namesakes;
	struct writer ranges;
	struct type_entries types;
};

static struct range *range_at(const struct tree *tree, uint32_t index)
{
	return (struct range *)tree->ranges.bytes + index;
}

static uint32_t parent_of(const struct tree *tree, uint32_t id)
{
	return tree->scopes[id].parent;
}

static bool is_block(const struct tree *tree, uint32_t id)
{
	return id > tree->code->inline_count;
}

static const struct stretch *stretch_of(const struct tree *tree, uint32_t block)
{
	return WRITER_ITEMS(&tree->namesakes.stretches, struct stretch) + block -
	       tree->code->inline_count - 1;
}

/* Where the block after this one starts, in the same function or call. */
static uint32_t block_end(const struct tree *tree, uint32_t block)
{
	return block + 1 < tree->scope_count && parent_of(tree, block + 1) == parent_of(tree, block)
		       ? stretch_of(tree, block + 1)->start
		       : UINT32_MAX;
}

/* The block of a function or call at an offset, or else itself. Offsets must not go down. */
static uint32_t innermost_scope(struct tree *tree, uint32_t id, uint32_t offset)
{
	uint32_t *block = &tree->scopes[id].block;

	while (*block && block_end(tree, *block) <= offset)
		++*block;
	return *block ?: id;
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
	for (; to && !is_open(tree, &tree->scopes[to]); to = parent_of(tree, to)) {
		struct scope *scope = &tree->scopes[to];

		/* All of a call lies in the caller's block in which it begins. */
		if (!scope->first_range && !is_block(tree, to))
			scope->parent =
				innermost_scope(tree, tree->code->inlines[to - 1].parent, offset);
		if (!open_range(tree, scope, offset))
			return false;
	}
	for (; from != to; from = parent_of(tree, from))
		range_at(tree, tree->scopes[from].last_range)->end = offset;
	return true;
}

/* Moves on through instructions that belong to one inlining id. */
static bool pass(struct tree *tree, uint32_t *current, uint32_t id, uint32_t start, uint32_t end)
{
	while (start < end) {
		uint32_t scope = innermost_scope(tree, id, start);

		if (scope != *current && !change_scope(tree, *current, scope, start))
			return false;
		*current = scope;
		start = scope == id ? end : block_end(tree, scope);
	}
	return true;
}

static bool find_ranges(struct tree *tree)
{
	const struct jitreg_code *code = tree->code;
	struct jitreg_position from = {0};
	uint32_t current = 0;

	for (uint32_t block = tree->scope_count - 1; is_block(tree, block); block--) {
		tree->scopes[block].parent = stretch_of(tree, block)->inlined;
		tree->scopes[parent_of(tree, block)].block = block;
	}
	for (size_t i = 0; i < code->position_count; i++) {
		if (code->positions[i].inlined == from.inlined)
			continue;
		if (!pass(tree, &current, from.inlined, from.offset, code->positions[i].offset))
			return false;
		from = code->positions[i];
	}
	return pass(tree, &current, from.inlined, from.offset, (uint32_t)code->size) &&
	       change_scope(tree, current, 0, (uint32_t)code->size);
}

static bool build_tree(struct tree *tree)
{
	const struct jitreg_code *code = tree->code;

	if (!find_ranges(tree))
		return false;
	/* Backwards, so that the lists come out in order. A scope with no instructions is left out.
	 */
	for (uint32_t id = tree->scope_count - 1; id; id--) {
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

static void write_block(const struct tree *tree, uint32_t block)
{
	const struct stretch *stretch = stretch_of(tree, block);
	const uint32_t *members =
		WRITER_ITEMS(&tree->namesakes.members, uint32_t) + stretch->first_member;
	struct block_entry entry = {ABBREV_BLOCK,
				    write_ranges(tree, tree->scopes[block].first_range)};

	writer_bytes(&tree->parts[PART_ENTRIES], &entry, sizeof entry);
	/* An argument is seen through the block. */
	for (uint32_t i = 0; i < stretch->member_count; i++)
		if (!tree->code->variables[members[i]].is_argument)
			variable_write_copy(&tree->parts[PART_ENTRIES],
					    tree->variable_entries[members[i]]);
}

static void write_variables(struct tree *tree, uint32_t id)
{
	const bool *has_namesake = tree->namesakes.has_namesake;

	for (uint32_t i = tree->scopes[id].first_variable; i; i = tree->next_variable[i - 1]) {
		tree->variable_entries[i - 1] = (uint32_t)tree->parts[PART_ENTRIES].size;
		variable_write(tree->parts, &tree->types, (uintptr_t)tree->code->start,
			       &tree->code->variables[i - 1], has_namesake && has_namesake[i - 1]);
	}
}

/* The children of the function's entry, depth first. */
static void write_children(struct tree *tree)
{
	for (uint32_t id = 0;; (is_block(tree, id) ? write_block : write_inlined_entry)(tree, id)) {
		write_variables(tree, id);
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
	struct tree tree = {.parts = parts, .code = code, .note = note};
	struct scope link_storage[24];
	struct range range_storage[48];
	struct writer links = WRITER_IN(link_storage);
	int error = namesakes_init(&tree.namesakes, code) ? 0 : ENOMEM;

	tree.scope_count = (uint32_t)(1 + code->inline_count +
				      WRITER_COUNT(&tree.namesakes.stretches, struct stretch));
	tree.ranges = WRITER_IN(range_storage);
	writer_extend(&tree.ranges, sizeof(struct range)); /* Index 0 ends a list. */

	size_t scopes_size = tree.scope_count * sizeof(struct scope);

	tree.scopes =
		writer_extend(&links, scopes_size + 2 * code->variable_count * sizeof(uint32_t));
	if (tree.scopes && !error) {
		memset(tree.scopes, 0, scopes_size);
		tree.next_variable = (uint32_t *)(links.bytes + scopes_size);
		tree.variable_entries = tree.next_variable + code->variable_count;
		write_tree(&tree, name);
	}
	if (error || links.error || tree.ranges.error)
		parts[PART_ENTRIES].error = error ?: links.error ?: tree.ranges.error;
	namesakes_deinit(&tree.namesakes);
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
