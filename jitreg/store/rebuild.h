/* Replaces a run of neighbouring groups with new ones. This is how groups grow, split, merge and
 * shed erased functions.
 *
 * Planning does all that can fail, and changes nothing. Committing is one store to the list. */
#ifndef JITREG_STORE_REBUILD_H
#define JITREG_STORE_REBUILD_H

#include "jitreg/store/group.h"

/* The most bytes of functions in a new group. With all else, they fit the largest block. */
enum { GROUP_BYTES = 208 << 10 };

struct rebuild {
	struct group *before, *after; /* The run lies between these two, and may be empty. */
	const struct function *added; /* In order. They take the place of what they overlap. */
	size_t added_count;
	uint64_t drop_start, drop_end; /* Functions that overlap this range are left out. */
	enum group_room room;
	const struct group *model;
	bool isolate; /* One added function gets a group of its own, with `room`. */

	struct group *first, *last; /* The plan. */
};

/* False if out of memory. */
bool rebuild_plan(struct rebuild *rebuild);
void rebuild_cancel(struct rebuild *rebuild);

/* The plans' runs are in order of address, and have at least one group between them. */
void rebuild_commit(struct rebuild *rebuilds, size_t count);

/* Plans and commits. */
bool rebuild_now(struct rebuild *rebuild);

/* Sorts by start. False if out of memory. */
bool sort_functions(struct function *functions, size_t count);

#endif
