/* Keeps the number of images down while a debugger listens, since it slows down with each.
 *
 * Replacing an image under a live frame breaks a step. So merges are rare and in bulk, and they
 * spare the newest groups and all that stacks are found to point into. */
#ifndef JITREG_MERGE_H
#define JITREG_MERGE_H

#include <stdbool.h>
#include <stddef.h>

/* Call with the registry's lock, after adding code for a listener. Out of memory, it does less. */
void merge_if_due(void);

/* Gets rid of at most budget groups. False if it had to stop at that. */
bool merge_now(size_t budget);

#endif
