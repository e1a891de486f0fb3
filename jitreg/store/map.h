/* The address map: the list of groups, and a radix tree from each page to the first group on it.
 *
 * Every change is a series of single stores after each of which both are whole, so lock-free
 * readers and cores can look at any time. Changes need the registry's lock. */
#ifndef JITREG_STORE_MAP_H
#define JITREG_STORE_MAP_H

#include "jitreg/base/pin.h"
#include "jitreg/store/group.h"
#include "jitreg/store/observer.h"

/* The list always starts and ends with an empty group, once map_open() has succeeded. */
bool map_open(const struct store_observer *new_observer);
void map_close(void);
bool map_is_open(void);
struct group *map_head(void);
struct group *map_tail(void);
size_t map_group_count(void); /* Without those two. */

static inline bool is_end_of_list(const struct group *group)
{
	return !group->live_count;
}

/* The first group that ends after the address, or the end of the list. */
struct group *map_group_after(uint64_t address);

/* The function whose instructions include the address, and its group, or NULL. Async-signal-safe.
 * The group lasts until the pin ends or is used again. */
struct group *map_find_pinned(uint64_t address, struct span *span, struct pin *pin);

/* The same under the lock, or between reader_enter() and reader_leave(). */
static inline struct group *map_find(uint64_t address, struct span *span)
{
	return map_find_pinned(address, span, NULL);
}

/* The same, only if the function starts there. */
static inline struct group *map_find_start(uint64_t start, struct span *span)
{
	struct group *group = map_find(start, span);

	return group && span->start == start ? group : NULL;
}

/* Pages must be reserved before a group covers them. Prune what is then left unused. */
bool map_reserve(uint64_t start, uint64_t end);
void map_prune(uint64_t start, uint64_t end);

/* Puts the chain from first to last, which may be empty, in place of all between before and after.
 * The groups that leave keep their links. */
void map_replace(struct group *before, struct group *after, struct group *first,
		 struct group *last);

/* Changes a group's range, in its image too. */
void map_resize(struct group *group, uint64_t start, uint64_t end);

#endif
