/* Finds the groups that may have a frame on some thread's stack.
 *
 * Any word of a stack is taken for a return address, since the code in between need not have
 * unwind information. Only used while a debugger listens: it makes system calls. */
#ifndef JITREG_DEBUGGER_LIVE_FRAMES_H
#define JITREG_DEBUGGER_LIVE_FRAMES_H

/* Sets under_a_frame in them. It misses the innermost frame of a thread that is running, whose pc
 * cannot be found out. Needs the registry's lock. */
void mark_groups_under_frames(void);

#endif
