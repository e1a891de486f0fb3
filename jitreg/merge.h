/* Keeps the number of images down while a debugger listens, since it slows down with each.
 *
 * Replacing an image under a live frame breaks a step. So merges are rare and in bulk, and they
 * spare the newest groups and all that the calling thread's stack points into. */
#ifndef JITREG_MERGE_H
#define JITREG_MERGE_H

/* Call with the registry's lock, after adding code for a listener. Out of memory, it does less. */
void merge_if_due(void);
void merge_now(void);

#endif
