/* Keeps the number of images down while a debugger listens, since each one slows every stop.
 *
 * Merging costs a stop for each image that goes, and nobody knows how many stops are still to come.
 * So it may take what it has saved or soon will, and a small share of the time of the other stops.
 * All that is measured. A program then never takes much longer than with an image for each
 * function.
 *
 * Replacing an image under a live frame breaks a step. So a program with a few hundred functions
 * sees no merge, and merges spare the newest groups and all with a frame or a breakpoint. */
#ifndef JITREG_DEBUGGER_MERGE_H
#define JITREG_DEBUGGER_MERGE_H

#include <stdint.h>

enum stop_kind { STOP_NEW_IMAGE, STOP_MERGED_IMAGE, STOP_WITHDRAWAL, STOP_KINDS };

/* Call before and after each stop for a listener. */
double merge_read_clock(void);
void merge_note_stop(enum stop_kind kind, double started);

/* Call with the registry's lock, before and after placing code at start for a listener. */
void merge_will_place(uint64_t start);
void merge_if_due(void);

/* Out of memory, it does less. */
void merge_now(void);

#endif
