/* Gives the frames of a stack their calls, once the process runs again. See walker_name(). */
#ifndef TOOLS_WALK_NAMES_H
#define TOOLS_WALK_NAMES_H

#include "runtimes/runtime.h"

/* What is kept for each native instruction, so that it is looked up once. */
struct named_instruction {
	uint32_t first_call, call_count; /* In the walker's named_calls. */
	struct runtime *internal_to;	 /* Or NULL. */
};

struct mapped_code;

/* Appends the calls that a runtime's files give for an instruction, and returns how many. */
uint32_t add_logged_calls(const struct mapped_code *code, uint64_t instruction,
			  struct runtime_calls *calls);

#endif
