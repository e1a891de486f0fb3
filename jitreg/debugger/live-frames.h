/* Finds the registered functions that may have a frame on some thread's stack.
 *
 * Any word of a stack is taken for a return address, since the code in between need not have
 * unwind information. It misses the innermost frame of a thread that is running, whose pc cannot
 * be found out. Only used while a plain debugger listens, with the registry's lock. */
#ifndef JITREG_DEBUGGER_LIVE_FRAMES_H
#define JITREG_DEBUGGER_LIVE_FRAMES_H

#include "dwarfgen/base/basics.h"

struct live_function {
	uint64_t start, end;
	/* On another thread: a frame goes on at a breakpoint, or seems to return to one. */
	bool resumes_at_breakpoint, returns_to_breakpoint;
};

struct live_functions {
	struct live_function *items;
	size_t count;
};

/* Reads the stacks anew. Without with_breakpoints, those two fields are false. */
void live_frames_find(struct live_functions *found, bool with_breakpoints);

/* Whether a debugger's breakpoint, or what looks like one, is at the address. */
bool has_breakpoint_at(uint64_t address);

#endif
