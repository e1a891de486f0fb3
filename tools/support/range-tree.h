/* Ranges of addresses that never overlap, in a search tree. Each is the first member of something
 * that the caller owns, has a size above 0, and can only shrink while it is in the tree. */
#ifndef TOOLS_SUPPORT_RANGE_TREE_H
#define TOOLS_SUPPORT_RANGE_TREE_H

#include "runtimes/support/allocate.h"

#include <search.h>

struct address_range {
	uint64_t start, size;
};

/* It starts as all zeros. */
struct range_tree {
	void *root;
};

/* A range is equal to any that it overlaps. */
static inline int range_tree_compare(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	if (a->start < b->start)
		return b->start - a->start < a->size ? 0 : -1;
	return a->start - b->start < b->size ? 0 : 1;
}

static inline void range_tree_deinit(struct range_tree *tree, void (*release)(void *range))
{
	tdestroy(tree->root, release);
}

/* One of the ranges that overlap these addresses, or NULL. */
static inline void *range_tree_find(const struct range_tree *tree, uint64_t start, uint64_t size)
{
	void **found = tfind(&(struct address_range){start, size}, &tree->root, range_tree_compare);

	return found ? *found : NULL;
}

static inline void *range_tree_starting_at(const struct range_tree *tree, uint64_t start)
{
	struct address_range *range = range_tree_find(tree, start, 1);

	return range && range->start == start ? range : NULL;
}

/* Returns NULL once the range is in the tree, or else one that is in its way. */
static inline void *range_tree_insert(struct range_tree *tree, const struct address_range *range)
{
	void **found = tsearch(range, &tree->root, range_tree_compare);

	if (!found)
		out_of_memory();
	return *found == range ? NULL : *found;
}

static inline void range_tree_append(const void *node, VISIT visit, void *end)
{
	if (visit == postorder || visit == leaf)
		*(*(void ***)end)++ = *(void *const *)node;
}

/* Writes them all in order of address. */
static inline void range_tree_list(const struct range_tree *tree, void **list)
{
	twalk_r(tree->root, range_tree_append, (void *)&list);
}

static inline void range_tree_remove(struct range_tree *tree, const struct address_range *range)
{
	tdelete(range, &tree->root, range_tree_compare);
}

#endif
