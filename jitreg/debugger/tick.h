/* Paces a check for whether a new debugger has come. No attach is quicker than one tick of the
 * coarse clock, so once in each is enough. */
#ifndef JITREG_DEBUGGER_TICK_H
#define JITREG_DEBUGGER_TICK_H

#include "jitreg/base/sandbox.h"

#include <stdint.h>
#include <time.h>

/* Whether the clock has moved since the last call with this variable. Never in a sandbox. */
static inline bool is_new_tick(uint64_t *last)
{
	uint64_t before = *last;
	struct timespec now;

	if (!is_sandboxed() && !clock_gettime(CLOCK_MONOTONIC_COARSE, &now))
		*last = (uint64_t)now.tv_sec << 32 | (uint64_t)now.tv_nsec;
	return *last != before;
}

#endif
