#include "dwarfgen/image/entries/scope-tree.h"

/* Where the stretch after this one starts, in the same parent. */
static uint32_t stretch_end(const struct scope_tree *tree, uint32_t stretch)
{
	return stretch + 1 < tree->scope_count &&
			       parent_of(tree, stretch + 1) == parent_of(tree, stretch)
		       ? stretch_of(tree, stretch + 1)->start
		       : UINT32_MAX;
}

/* The stretch of an inlining id at an offset, or else itself. Offsets must not go down. */
static uint32_t innermost_scope(struct scope_tree *tree, uint32_t id, uint32_t offset)
{
	uint32_t *stretch = &tree->scopes[id].stretch;

	while (*stretch && stretch_end(tree, *stretch) <= offset)
		++*stretch;
	return *stretch ?: id;
}

static bool open_range(struct scope_tree *tree, struct scope *scope, uint32_t start)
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

static bool is_open(const struct scope_tree *tree, const struct scope *scope)
{
	return scope->last_range && !range_at(tree, scope->last_range)->end;
}

/* The instructions of a scope also belong to each scope that it is in. Those that both ids are
 * in go on, so the work does not grow with their number. */
static bool change_scope(struct scope_tree *tree, uint32_t from, uint32_t to, uint32_t offset)
{
	for (; to && !is_open(tree, &tree->scopes[to]); to = parent_of(tree, to)) {
		struct scope *scope = &tree->scopes[to];

		/* All of a call or block lies in the parent's stretch in which it begins. */
		if (!scope->first_range && !is_stretch(tree, to))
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
static bool pass(struct scope_tree *tree, uint32_t *current, uint32_t id, uint32_t start,
		 uint32_t end)
{
	while (start < end) {
		uint32_t scope = innermost_scope(tree, id, start);

		if (scope != *current && !change_scope(tree, *current, scope, start))
			return false;
		*current = scope;
		start = scope == id ? end : stretch_end(tree, scope);
	}
	return true;
}

static bool find_ranges(struct scope_tree *tree)
{
	const struct jitreg_code *code = tree->code;
	struct jitreg_position from = {0};
	uint32_t current = 0;

	for (uint32_t stretch = tree->scope_count - 1; is_stretch(tree, stretch); stretch--) {
		tree->scopes[stretch].parent = stretch_of(tree, stretch)->inlined;
		tree->scopes[parent_of(tree, stretch)].stretch = stretch;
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

bool scope_tree_build(struct scope_tree *tree)
{
	const struct jitreg_code *code = tree->code;

	if (!find_ranges(tree))
		return false;
	/* Backwards, to give lists in order. A scope with no instructions is left out. */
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
