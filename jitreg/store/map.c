#include "jitreg/store/map.h"

#include <stdlib.h>

enum { NODE_BITS = 6, NODE_SLOTS = 1 << NODE_BITS };
enum { LEVELS = (64 - CODE_PAGE_BITS + NODE_BITS - 1) / NODE_BITS };

/* The slots of level 0 hold groups, and the others hold nodes. */
struct node {
	uint64_t used; /* A bit for each slot that is not NULL. */
	void *slots[NODE_SLOTS];
	struct retired retired;
};

static struct {
	struct node root;
	struct group *head, *tail;
	size_t group_count;
	/* Nodes that have left the tree, by level. A pin does not hold the nodes that its reader is
	 * passing through, so they are used again, and freed only at a moment with no pins. */
	struct retired *spare_nodes[LEVELS];
	bool has_spare_nodes;
} map;

struct store_observer observer;

static uint64_t first_page(uint64_t start)
{
	return start >> CODE_PAGE_BITS;
}

static uint64_t last_page(uint64_t end)
{
	return (end - 1) >> CODE_PAGE_BITS;
}

static unsigned slot_of(uint64_t page, int level)
{
	return (page >> (level * NODE_BITS)) % NODE_SLOTS;
}

static void *get_slot(const struct node *node, unsigned slot)
{
	return __atomic_load_n(&node->slots[slot], __ATOMIC_ACQUIRE);
}

static void set_slot(struct node *node, unsigned slot, void *value)
{
	__atomic_store_n(&node->slots[slot], value, __ATOMIC_RELEASE);
	node->used = (node->used & ~(UINT64_C(1) << slot)) | (uint64_t)(value != NULL) << slot;
}

static struct node *leaf_of(uint64_t page)
{
	struct node *node = &map.root;

#pragma GCC unroll 8
	for (int level = LEVELS - 1; level > 0; level--) {
		node = get_slot(node, slot_of(page, level));
		if (!node)
			return NULL;
	}
	return node;
}

/* The result means nothing if the generation has changed. */
static struct group *search_page(uint64_t address, struct pin *pin, uint64_t generation)
{
	const struct node *leaf = leaf_of(first_page(address));
	struct group *group = leaf ? get_slot(leaf, slot_of(first_page(address), 0)) : NULL;

	/* Its later cache lines are needed next, and can arrive together with the first. */
	for (size_t offset = 64; group && offset < offsetof(struct group, block); offset += 64)
		__builtin_prefetch((const char *)group + offset);
	/* The end of the list is at the last address, which no code can include. */
	if (address == UINT64_MAX)
		return NULL;
	while (group && pin_hold(pin, &group->retired, generation) &&
	       __atomic_load_n(&group->end, __ATOMIC_RELAXED) <= address)
		group = group_next(group);
	return group;
}

static struct group *group_after_on_page(uint64_t address, struct pin *pin)
{
	for (;;) {
		uint64_t generation = pin_generation();
		struct group *group = search_page(address, pin, generation);

		if (LIKELY(pin_generation() == generation))
			return group;
	}
}

/* The group on the first page from this one on, below a node. */
/* NOLINTNEXTLINE(misc-no-recursion): at most LEVELS deep. */
OUT_OF_LINE static struct group *first_group_from(const struct node *node, int level, uint64_t page)
{
	unsigned first = slot_of(page, level);

	for (uint64_t used = node->used >> first << first; used; used &= used - 1) {
		unsigned slot = (unsigned)__builtin_ctzll(used);
		struct group *group = level ? first_group_from(node->slots[slot], level - 1,
							       slot == first ? page : 0)
					    : node->slots[slot];

		if (group)
			return group;
	}
	return NULL;
}

struct group *map_group_after(uint64_t address)
{
	struct group *last = group_previous(map.tail);

	/* Most code is placed behind all other code. */
	if (address >= last->end)
		return map.tail;

	struct group *group = group_after_on_page(address, NULL);

	if (!group)
		group = first_group_from(&map.root, LEVELS - 1, first_page(address));
	return group ? group : map.tail;
}

FLATTEN struct group *map_find_pinned(uint64_t address, struct span *span, struct pin *pin)
{
	struct group *group = group_after_on_page(address, pin);

	return group && spans_find(&group->spans, address, span) ? group : NULL;
}

static struct node *node_of(struct retired *retired)
{
	return (struct node *)((char *)retired - offsetof(struct node, retired));
}

static struct node *new_node(int level)
{
	struct retired *spare = map.spare_nodes[level];

	if (!spare)
		return calloc(1, sizeof(struct node));
	map.spare_nodes[level] = spare->next;
	return node_of(spare);
}

OUT_OF_LINE bool map_reserve(uint64_t start, uint64_t end)
{
	for (uint64_t page = first_page(start); page <= last_page(end);
	     page = (page | (NODE_SLOTS - 1)) + 1) {
		struct node *node = &map.root;

		for (int level = LEVELS - 1; level > 0; level--) {
			unsigned slot = slot_of(page, level);

			if (!node->slots[slot])
				set_slot(node, slot, new_node(level - 1));
			node = node->slots[slot];
			if (!node)
				return false;
		}
	}
	return true;
}

static void release_node(struct retired *retired)
{
	free(node_of(retired));
}

static void set_node_aside(struct node *node, int level)
{
	pins_restart_searches();
	node->retired.next = map.spare_nodes[level];
	map.spare_nodes[level] = &node->retired;
	map.has_spare_nodes = true;
}

static void retire_spare_nodes(void)
{
	for (int level = 0; level < LEVELS; level++) {
		for (struct retired *spare; (spare = map.spare_nodes[level]);) {
			map.spare_nodes[level] = spare->next;
			retire(spare, release_node);
		}
	}
	map.has_spare_nodes = false;
}

OUT_OF_LINE void map_prune(uint64_t start, uint64_t end)
{
	for (uint64_t page = first_page(start); page <= last_page(end);
	     page = (page | (NODE_SLOTS - 1)) + 1) {
		struct node *path[LEVELS] = {[LEVELS - 1] = &map.root};
		int level = LEVELS - 1;

		while (level && (path[level - 1] = path[level]->slots[slot_of(page, level)]))
			level--;
		for (; level < LEVELS - 1 && !path[level]->used; level++) {
			set_slot(path[level + 1], slot_of(page, level + 1), NULL);
			set_node_aside(path[level], level);
		}
	}
	if (map.has_spare_nodes && pins_are_idle())
		retire_spare_nodes();
}

/* For a walk up through reserved pages. leaf is the last page's, or NULL at the first. */
static struct node *next_leaf(struct node *leaf, uint64_t page)
{
	leaf = leaf && slot_of(page, 0) ? leaf : leaf_of(page);
	if (!leaf)
		__builtin_unreachable();
	return leaf;
}

OUT_OF_LINE static void claim_pages(struct group *group, uint64_t first, uint64_t last)
{
	struct node *leaf = NULL;

	for (uint64_t page = first; page <= last; page++) {
		leaf = next_leaf(leaf, page);

		const struct group *owner = leaf->slots[slot_of(page, 0)];

		if (!owner || owner->replaced || owner->start > group->start)
			set_slot(leaf, slot_of(page, 0), group);
	}
}

/* next is the first group behind the one that leaves. */
OUT_OF_LINE static void leave_pages(const struct group *group, uint64_t first, uint64_t last,
				    struct group *next)
{
	struct node *leaf = NULL;

	for (uint64_t page = first; page <= last; page++) {
		bool is_shared = !is_end_of_list(next) && first_page(next->start) == page;

		leaf = next_leaf(leaf, page);
		if (leaf->slots[slot_of(page, 0)] == group)
			set_slot(leaf, slot_of(page, 0), is_shared ? next : NULL);
	}
}

void map_replace(struct group *before, struct group *after, struct group *first, struct group *last)
{
	struct group *leaving = group_next(before);

	if (first) {
		first->entry.previous = &before->entry;
		last->entry.next = &after->entry;
	}
	__atomic_store_n(&before->entry.next, first ? &first->entry : &after->entry,
			 __ATOMIC_RELEASE);
	after->entry.previous = first ? &last->entry : &before->entry;

	for (struct group *group = leaving; group != after; group = group_next(group)) {
		group->replaced = true;
		map.group_count--;
	}
	for (struct group *group = group_next(before); group != after; group = group_next(group)) {
		claim_pages(group, first_page(group->start), last_page(group->end));
		map.group_count++;
	}
	for (struct group *group = leaving; group != after; group = group_next(group))
		leave_pages(group, first_page(group->start), last_page(group->end), after);
}

void map_resize(struct group *group, uint64_t start, uint64_t end)
{
	uint64_t old_start = group->start;
	uint64_t old_end = group->end;

	group_set_range(group, start, end);
	if (first_page(start) < first_page(old_start))
		claim_pages(group, first_page(start), first_page(old_start) - 1);
	if (last_page(end) > last_page(old_end))
		claim_pages(group, last_page(old_end) + 1, last_page(end));
	if (first_page(start) > first_page(old_start)) {
		leave_pages(group, first_page(old_start), first_page(start) - 1, group_next(group));
		map_prune(old_start, start);
	}
	if (last_page(end) < last_page(old_end)) {
		leave_pages(group, last_page(end) + 1, last_page(old_end), group_next(group));
		map_prune(end, old_end);
	}
}

bool map_open(const struct store_observer *new_observer)
{
	struct group *head = group_create(NULL, 0, GROUP_EXACT, NULL);
	struct group *tail = head ? group_create(NULL, 0, GROUP_EXACT, NULL) : NULL;

	if (!tail) {
		if (head)
			group_destroy(head);
		return false;
	}
	tail->start = tail->end = UINT64_MAX;
	head->entry.next = &tail->entry;
	tail->entry.previous = &head->entry;
	map.head = head;
	map.tail = tail;
	observer = *new_observer;
	return true;
}

void map_close(void)
{
	group_retire(map.head);
	group_retire(map.tail);
	map.head = map.tail = NULL;
}

bool map_is_open(void)
{
	return map.head;
}

struct group *map_head(void)
{
	return map.head;
}

struct group *map_tail(void)
{
	return map.tail;
}

size_t map_group_count(void)
{
	return map.group_count;
}
