/* Gives the frames of a stack their calls, once the process runs again. See walker_name(). */
#ifndef TOOLS_WALK_NAMES_H
#define TOOLS_WALK_NAMES_H

#include "runtimes/runtime.h"

/* What is kept for each native instruction, so that it is looked up once. */
struct named_instruction {
	uint32_t first_call, call_count; /* In the walker's named_calls. */
	struct runtime *internal_to;	 /* Or NULL. */
};

#endif
