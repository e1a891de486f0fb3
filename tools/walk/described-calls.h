/* The calls that a description has at one instruction, in the walker's form. */
#ifndef TOOLS_WALK_DESCRIBED_CALLS_H
#define TOOLS_WALK_DESCRIBED_CALLS_H

#include "runtimes/runtime.h"

/* Appends them, innermost first, and returns how many. The description has passed its check. */
uint32_t add_described_calls(const struct jitreg_code *code, struct jitreg_position at,
			     struct runtime_calls *calls);

#endif
