#include "jitreg/base/range-list.h"

#include "dwarfgen/base/hash.h"
#include "jitreg/base/atomics.h"

/* The last node that starts at the address or below. links, if given, gets the link behind the last
 * such node at each level. */
static struct range_node *search(struct range_list *list, uint64_t address,
				 struct range_node ***links)
{
	struct range_node **level_links = list->first;
	struct range_node *last = NULL;

	for (int level = RANGE_LIST_LEVELS; level--;) {
		for (struct range_node *next;
		     (next = LOAD_ACQUIRE(level_links[level])) && next->start <= address;
		     level_links = next->next)
			last = next;
		if (links)
			links[level] = &level_links[level];
	}
	return last;
}

struct range_node *range_list_after(struct range_list *list, uint64_t address)
{
	struct range_node *below = search(list, address, NULL);

	return !below ? list->first[0] : below->end > address ? below : below->next[0];
}

struct range_node *range_list_find(struct range_list *list, uint64_t address)
{
	struct range_node *below = search(list, address, NULL);

	return below && below->end > address ? below : NULL;
}

int range_list_draw_height(struct range_list *list)
{
	uint64_t highest = UINT64_C(1) << 2 * (RANGE_LIST_LEVELS - 1);

	return 1 + __builtin_ctzl(hash_word(0, ++list->draws) | highest) / 2;
}

/* Behind any with the same start, so that a search finds the new one from now on. */
void range_list_insert(struct range_list *list, struct range_node *node, int height)
{
	struct range_node **links[RANGE_LIST_LEVELS];

	search(list, node->start, links);
	for (int level = 0; level < height; level++)
		node->next[level] = *links[level];
	for (int level = 0; level < height; level++)
		STORE_RELEASE(*links[level], node);
}

void range_list_remove(struct range_list *list, struct range_node *node)
{
	struct range_node **links[RANGE_LIST_LEVELS];

	search(list, node->start - 1, links);
	for (int level = RANGE_LIST_LEVELS; level--;)
		if (*links[level] == node)
			STORE_RELEASE(*links[level], node->next[level]);
}
