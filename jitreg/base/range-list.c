#include "jitreg/base/range-list.h"

#include "dwarfgen/base/hash.h"

/* links, if given, gets the link to the first such node at each level. */
static struct range_node *first_ending_after(struct range_list *list, uint64_t address,
					     struct range_node ***links)
{
	struct range_node **level_links = list->first;
	struct range_node *next = NULL;

	for (int level = RANGE_LIST_LEVELS; level--;) {
		while ((next = __atomic_load_n(&level_links[level], __ATOMIC_ACQUIRE)) &&
		       next->end <= address)
			level_links = next->next;
		if (links)
			links[level] = &level_links[level];
	}
	return next;
}

struct range_node *range_list_after(struct range_list *list, uint64_t address)
{
	return first_ending_after(list, address, NULL);
}

void range_list_insert(struct range_list *list, struct range_node *node)
{
	uint64_t dice = hash_word(0, ++list->insertions) | UINT64_C(1)
								   << 2 * (RANGE_LIST_LEVELS - 1);
	int height = 1 + __builtin_ctzl(dice) / 2;
	struct range_node **links[RANGE_LIST_LEVELS];

	first_ending_after(list, node->start, links);
	for (int level = 0; level < height; level++)
		node->next[level] = *links[level];
	for (int level = 0; level < height; level++)
		__atomic_store_n(links[level], node, __ATOMIC_RELEASE);
}

void range_list_remove(struct range_list *list, struct range_node *node)
{
	struct range_node **links[RANGE_LIST_LEVELS];

	first_ending_after(list, node->start, links);
	for (int level = RANGE_LIST_LEVELS; level--;)
		if (*links[level] == node)
			__atomic_store_n(links[level], node->next[level], __ATOMIC_RELEASE);
}
