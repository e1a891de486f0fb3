/* Keeps the number of images down while a debugger listens, since it slows down with each.
 *
 * Replacing an image under a live frame breaks a step. So a program with a few hundred functions
 * sees no merge, and merges spare the newest groups and all with a frame or a breakpoint. */
#ifndef JITREG_DEBUGGER_MERGE_H
#define JITREG_DEBUGGER_MERGE_H

#include <stdint.h>

/* Call with the registry's lock, after placing code at start for a listener. */
void merge_if_due(uint64_t start);

/* Out of memory, it does less. */
void merge_now(void);

#endif
