/* Finds the registered functions that may have a frame on some thread's stack.
 *
 * Any word of a stack is taken for a return address, since the code in between need not have
 * unwind information. It misses the innermost frame of a thread that is running, whose pc cannot
 * be found out. Only used while a plain debugger listens, with the registry's lock. */
#ifndef JITREG_DEBUGGER_LIVE_FRAMES_H
#define JITREG_DEBUGGER_LIVE_FRAMES_H

#include "dwarfgen/base/basics.h"

/* Whether a frame goes on at a breakpoint, and whether it seems to return to one. */
struct frame_breakpoints {
	bool at_resumption, at_return;
};

struct live_function {
	uint64_t start, end;
	struct frame_breakpoints on_this_thread, on_others;
};

static inline bool is_within(const struct live_function *function, uint64_t start, uint64_t end)
{
	return function->start < end && function->end > start;
}

static inline bool returns_to_breakpoint(const struct live_function *function)
{
	return function->on_this_thread.at_return || function->on_others.at_return;
}

struct live_functions {
	struct live_function *items;
	size_t count;
};

/* Reads the stacks anew. Without with_breakpoints, it finds no breakpoints. */
void live_frames_find(struct live_functions *found, bool with_breakpoints);

/* Whether a debugger's breakpoint, or what looks like one, is at the address. */
bool has_breakpoint_at(uint64_t address);

#endif
