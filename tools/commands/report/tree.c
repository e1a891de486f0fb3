#include "tools/commands/report/tree.h"

#include "tools/commands/report/totals.h"

static uint32_t add_stack(struct tree *tree, const struct report *report, uint32_t stack,
			  enum tree_direction direction)
{
	const uint32_t *functions = report_stack(report, stack)->functions;
	size_t depth = report_stack_depth(report, stack);
	uint64_t ticks = report_stack_ticks(report, stack);
	uint32_t node = TREE_ROOT;

	for (size_t i = 0; i < depth; i++) {
		uint32_t function = functions[direction == TREE_BOTTOM_UP ? i : depth - 1 - i];
		uint32_t edge[] = {node, function};
		uint32_t child = intern(&tree->edges, edge, sizeof edge) + 1;

		if (child == tree->nodes.count)
			ARRAY_PUSH(&tree->nodes,
				   (struct tree_node){function, i + 1, .parent = node});
		node = child;
		tree->nodes.items[node].ticks += ticks;
	}
	tree->nodes.items[node].own_ticks += ticks;
	return node;
}

struct sorting {
	const struct report *report;
	const struct tree_node *nodes;
};

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const struct tree_node *a = &sorting->nodes[*(const uint32_t *)left];
	const struct tree_node *b = &sorting->nodes[*(const uint32_t *)right];

	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	if (a->ticks != b->ticks)
		return COMPARE(b->ticks, a->ticks);
	return compare_functions(sorting->report, a->function, b->function);
}

static void link_children(struct tree *tree, const struct report *report, double min_percent)
{
	struct tree_node *nodes = tree->nodes.items;
	uint32_t *order = allocate(tree->nodes.count, sizeof *order);
	size_t count = 0;

	for (size_t i = TREE_ROOT + 1; i < tree->nodes.count; i++)
		if (report_percent(report, nodes[i].ticks) >= min_percent)
			order[count++] = i;
	qsort_r(order, count, sizeof *order, compare_nodes, &(struct sorting){report, nodes});
	while (count--) {
		struct tree_node *node = &nodes[order[count]];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = order[count];
	}
	free(order);
}

void tree_init(struct tree *tree, const struct report *report, enum tree_direction direction,
	       double min_percent)
{
	uint32_t stack_count = intern_count(&report->stacks);

	*tree = (struct tree){.node_of_stack = allocate(stack_count, sizeof(uint32_t))};
	ARRAY_PUSH(&tree->nodes, (struct tree_node){.ticks = report->ticks});
	for (uint32_t i = 0; i < stack_count; i++)
		tree->node_of_stack[i] = add_stack(tree, report, i, direction);
	link_children(tree, report, min_percent);
}

void tree_deinit(struct tree *tree)
{
	free(tree->nodes.items);
	free(tree->node_of_stack);
	intern_deinit(&tree->edges);
}

uint32_t tree_child(const struct tree *tree, uint32_t node, uint32_t function)
{
	uint32_t edge[] = {node, function};

	return intern_find(&tree->edges, edge, sizeof edge) + 1;
}

uint32_t tree_next(const struct tree *tree, uint32_t node)
{
	const struct tree_node *nodes = tree->nodes.items;

	if (nodes[node].first_child)
		return nodes[node].first_child;
	while (node != TREE_ROOT && !nodes[node].next_sibling)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}
