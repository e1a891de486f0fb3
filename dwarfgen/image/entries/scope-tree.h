/* A description's scopes as a tree, with the ranges that each covers and the variables in it.
 *
 * A scope is the function, an inlined call, a block, or a stretch of namesakes. The first three go
 * by inlining id, and the stretches follow. Positions give the ranges of all of them. */
#ifndef DWARFGEN_IMAGE_ENTRIES_SCOPE_TREE_H
#define DWARFGEN_IMAGE_ENTRIES_SCOPE_TREE_H

#include "dwarfgen/image/entries/namesakes.h"

/* All links are indexes, and 0 ends a list. A variable's is one more than in the description. */
struct scope {
	uint32_t parent, first_child, next_sibling, first_range, last_range, first_variable;
	uint32_t origin;  /* For the writer: the offset of its abstract entry. */
	uint32_t stretch; /* While ranges are found: its stretch at that offset, or 0 for none. */
};

struct range {
	uint32_t start, end, next; /* end is 0 while the range is open. */
};

struct scope_tree {
	const struct jitreg_code *code;
	struct scope *scopes;
	uint32_t scope_count;
	uint32_t *next_variable;
	struct namesakes namesakes;
	struct writer ranges;
};

/* The caller provides the namesakes, scopes that are zero, and one unused range. False if memory
 * for ranges is lacking. */
bool scope_tree_build(struct scope_tree *tree);

static inline struct range *range_at(const struct scope_tree *tree, uint32_t index)
{
	return (struct range *)tree->ranges.bytes + index;
}

static inline uint32_t parent_of(const struct scope_tree *tree, uint32_t id)
{
	return tree->scopes[id].parent;
}

static inline bool is_stretch(const struct scope_tree *tree, uint32_t id)
{
	return id > tree->code->inline_count;
}

static inline const struct stretch *stretch_of(const struct scope_tree *tree, uint32_t id)
{
	return WRITER_ITEMS(&tree->namesakes.stretches, struct stretch) + id -
	       tree->code->inline_count - 1;
}

#endif
