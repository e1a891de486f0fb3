/* Decides which group a change goes to, and whether it is made in place or by a rebuild.
 *
 * While nobody listens, functions join their neighbours' group. While a debugger does, new code
 * gets a group of its own, since replacing an image under a live frame breaks a step. The exception
 * is code inside a merged image, which has to be replaced either way.
 * All of this needs the registry's lock and an open map. False means out of memory, with nothing
 * changed. */
#ifndef JITREG_STORE_PLACEMENT_H
#define JITREG_STORE_PLACEMENT_H

#include "jitreg/store/group.h"

/* The functions are in order and do not overlap. They replace the code that they overlap.
 * is_watched says that a debugger listens. */
bool place_functions(const struct function *functions, size_t count, bool is_watched);

/* Give the registered function at start a group of its own. While it is parked, debuggers see only
 * a stand-in there, and keep their breakpoints in that. */
bool park_function(uint64_t start);
bool unpark_function(uint64_t start);

/* Removes the functions that overlap the range. */
void clear_range(uint64_t start, uint64_t end);

/* The same for one function that is known. */
void clear_function(struct group *group, const struct span *span);

#endif
