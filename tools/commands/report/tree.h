/* A report's stacks as a tree of functions. Nothing here recurses, so any depth is fine. */
#ifndef TOOLS_COMMANDS_REPORT_TREE_H
#define TOOLS_COMMANDS_REPORT_TREE_H

#include "tools/commands/report/data.h"

enum tree_direction { TREE_TOP_DOWN, TREE_BOTTOM_UP };

/* The root stands for no function. As a link, its number means none. */
enum { TREE_ROOT };

struct tree_node {
	uint32_t function, depth;
	uint32_t parent, first_child, next_sibling; /* Children come with the most ticks first. */
	uint64_t ticks;
	uint64_t own_ticks; /* Of the stacks that end here. */
};

struct tree {
	ARRAY(struct tree_node) nodes;
	uint32_t *node_of_stack;
	struct intern_table edges; /* A parent and a function, for each node after the root. */
};

/* No link leads to a node that has less than min_percent of the ticks. */
void tree_init(struct tree *tree, const struct report *report, enum tree_direction direction,
	       double min_percent);
void tree_deinit(struct tree *tree);

/* The child that has a function, which must be there. */
uint32_t tree_child(const struct tree *tree, uint32_t node, uint32_t function);

/* The next node in a walk that takes parents before their children, or TREE_ROOT after the last. */
uint32_t tree_next(const struct tree *tree, uint32_t node);

#endif
