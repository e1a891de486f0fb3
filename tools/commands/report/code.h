/* What is at each address of the profiled process, as its code comes, moves and goes. */
#ifndef TOOLS_COMMANDS_REPORT_CODE_H
#define TOOLS_COMMANDS_REPORT_CODE_H

#include "tools/commands/report/data.h"

/* It is good until the code or the mappings change. */
struct location {
	struct mapped_code *code; /* NULL outside JIT code. */
	uint32_t inlined;
	uint32_t function, line, column; /* Innermost. */
	uint32_t kind;
};

void report_code_init(struct report *report);
void report_code_deinit(struct report *report);

/* Forgets the processes of the last file. */
void report_code_forget(struct report *report);

/* Takes the events of processes, code and mappings. */
void report_follow_code(struct report *report, const struct event *event);

/* A position of the code, as its source has it. */
struct location locate_position(struct report *report, struct mapped_code *code,
				struct jitreg_position at);
struct location locate_call(struct report *report, const struct sampled_call *call);

/* Moves to the call that the innermost function was inlined at. False if it is not inlined. */
static inline bool location_step_out(struct report *report, struct location *at)
{
	struct jitreg_position position = {.inlined = at->inlined};

	if (!position.inlined || !mapped_code_step_out(at->code, &position))
		return false;
	*at = locate_position(report, at->code, position);
	return true;
}

/* The result lasts until the next call of either. */
const struct location *locate_instruction(struct report *report, uint64_t address);
const struct location *locate_caller(struct report *report, uint64_t address,
				     enum caller_addresses callers);

#endif
