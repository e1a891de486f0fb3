/* Ranges of addresses in order, in a skip list. One store links or unlinks a node at each level, so
 * readers need no lock, as long as what they may see is retired before it is freed. */
#ifndef JITREG_BASE_RANGE_LIST_H
#define JITREG_BASE_RANGE_LIST_H

#include "dwarfgen/base/basics.h"

/* Each level has a quarter of the nodes of the one below. */
enum { RANGE_LIST_LEVELS = 12 };

struct range_node {
	uint64_t start, end;
	struct range_node *next[RANGE_LIST_LEVELS];
};

/* It starts as zeros. */
struct range_list {
	struct range_node *first[RANGE_LIST_LEVELS];
	uint64_t insertions;
};

/* The first node that ends after the address, or NULL. Async-signal-safe. */
struct range_node *range_list_after(struct range_list *list, uint64_t address);

static inline struct range_node *range_list_find(struct range_list *list, uint64_t address)
{
	struct range_node *node = range_list_after(list, address);

	return node && node->start <= address ? node : NULL;
}

/* These need the registry's lock. No range is empty, and none overlaps another. */
void range_list_insert(struct range_list *list, struct range_node *node);
void range_list_remove(struct range_list *list, struct range_node *node);

#endif
