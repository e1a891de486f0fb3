/* Looks an offset up in a description's positions. */
#ifndef TOOLS_CODE_POSITIONS_H
#define TOOLS_CODE_POSITIONS_H

#include "jitreg/jitreg.h"
#include "runtimes/support/allocate.h"

/* The position in force at an offset. Its line is 0 if there is none. */
static inline struct jitreg_position position_at(const struct jitreg_position *positions,
						 size_t count, uint64_t offset)
{
	size_t before = COUNT_BELOW(positions, count, .offset, offset + 1);

	return before ? positions[before - 1] : (struct jitreg_position){0};
}

#endif
