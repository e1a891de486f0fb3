/* Counts deopts by their point until the profile takes them, and picks the few that are worth a
 * stack. A runtime may report millions a second. Lock-free. */
#ifndef JITREG_OUTPUTS_PROFILE_DEOPT_COUNTS_H
#define JITREG_OUTPUTS_PROFILE_DEOPT_COUNTS_H

#include "dwarfgen/base/writer.h"

enum deopt_fate {
	DEOPT_COUNTED,
	DEOPT_NEEDS_STACK, /* The caller writes this one itself, */
	DEOPT_NO_ROOM	   /* and this one, with no stack. */
};

/* Async-signal-safe. */
enum deopt_fate deopt_counts_add(uint64_t start, uint32_t id);

/* Allows the stacks of the next quarter of a second, or none. */
void deopt_counts_allow_stacks(bool may_have_stacks);

/* Appends a record for each point, and starts from zero. With NULL it only does the latter, and is
 * async-signal-safe. One thread at a time may call it. */
void deopt_counts_take(struct writer *records);

#endif
