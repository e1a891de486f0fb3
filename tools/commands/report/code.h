/* What is at each address of the profiled process, as its code comes, moves and goes. */
#ifndef TOOLS_COMMANDS_REPORT_CODE_H
#define TOOLS_COMMANDS_REPORT_CODE_H

#include "tools/commands/report/data.h"

/* It is good until the code or the mappings change. */
struct location {
	const struct mapped_code *code; /* NULL outside JIT code. */
	uint32_t inlined;
	uint32_t function, line, column; /* Innermost. */
	uint32_t kind;
};

/* The number of the function that has an inlining id. */
static inline uint32_t function_in_code(const struct mapped_code *code, uint32_t inlined)
{
	return ((const uint32_t *)code->attachment)[inlined];
}

/* Moves to the call that the innermost function was inlined at. False if it is not inlined. */
static inline bool location_step_out(struct location *at)
{
	struct jitreg_position position = {.inlined = at->inlined};

	if (!position.inlined || !mapped_code_step_out(at->code, &position))
		return false;
	*at = (struct location){
		at->code,      position.inlined, function_in_code(at->code, position.inlined),
		position.line, position.column,	 at->kind};
	return true;
}

void report_code_init(struct report *report);
void report_code_deinit(struct report *report);

/* Takes the events of code and of mappings. */
void report_follow_code(struct report *report, const struct event *event);

/* The result lasts until the next call of either. */
const struct location *locate_instruction(struct report *report, uint64_t address);
const struct location *locate_caller(struct report *report, uint64_t address,
				     enum caller_addresses callers);

#endif
