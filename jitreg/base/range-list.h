/* Ranges of addresses in order, in a skip list. One store links or unlinks a node at each level, so
 * readers need no lock, as long as what they may see is retired before it is freed. */
#ifndef JITREG_BASE_RANGE_LIST_H
#define JITREG_BASE_RANGE_LIST_H

#include "dwarfgen/base/basics.h"

/* Each level has a quarter of the nodes of the one below. */
enum { RANGE_LIST_LEVELS = 12 };

struct range_node {
	uint64_t start, end;
	struct range_node **next; /* The node's owner provides the room. */
};

/* It starts as zeros. */
struct range_list {
	struct range_node *first[RANGE_LIST_LEVELS];
	uint64_t draws;
};

/* The first node that ends after the address, or NULL. */
struct range_node *range_list_after(struct range_list *list, uint64_t address);

/* The node that includes the address, or NULL. Async-signal-safe. */
struct range_node *range_list_find(struct range_list *list, uint64_t address);

/* The rest needs the registry's lock. */

/* How many links a new node is to have, up to RANGE_LIST_LEVELS. */
int range_list_draw_height(struct range_list *list);

/* No range is empty. It may overlap others only if the caller then removes those, and a search
 * finds one or the other meanwhile. */
void range_list_insert(struct range_list *list, struct range_node *node, int height);
void range_list_remove(struct range_list *list, struct range_node *node);

#endif
