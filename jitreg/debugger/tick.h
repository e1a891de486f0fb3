/* Paces a check for whether a new debugger has come. No attach is quicker than one tick of the
 * coarse clock, so once in each is enough. */
#ifndef JITREG_DEBUGGER_TICK_H
#define JITREG_DEBUGGER_TICK_H

#include "dwarfgen/base/clock.h"
#include "jitreg/base/sandbox.h"

#include <stdint.h>
/* Whether the clock has moved since the last call with this variable. Never in a sandbox. */
static inline bool is_new_tick(uint64_t *last)
{
	uint64_t before = *last;

	if (!is_sandboxed())
		*last = read_clock(CLOCK_MONOTONIC_COARSE);
	return *last != before;
}

#endif
