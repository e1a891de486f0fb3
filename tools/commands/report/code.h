/* What is at each address of the profiled process, as its code comes, moves and goes. */
#ifndef TOOLS_COMMANDS_REPORT_CODE_H
#define TOOLS_COMMANDS_REPORT_CODE_H

#include "dwarfgen/image/calls.h"
#include "tools/commands/report/data.h"

struct code_call {
	uint32_t function, parent, call_line, call_column;
};

struct report_code {
	struct address_range range;
	uint64_t serial; /* Tells compilations apart, from 1. */
	uint32_t kind;
	size_t call_count, position_count, deopt_count;
	struct code_call *calls; /* By inlining id, so the code's own function is the first. */
	struct jitreg_position *positions;
	struct jitreg_deopt *deopts; /* In order of id. */
};

/* It is good until the code or the mappings change. */
struct location {
	const struct report_code *code; /* NULL outside JIT code. */
	uint32_t inlined;
	uint32_t function, line, column; /* Innermost. */
	uint32_t kind;
};

/* Moves to the call that the innermost function was inlined at. False if it is not inlined. */
static inline bool location_step_out(struct location *at)
{
	struct jitreg_position position = {.inlined = at->inlined};

	if (!STEP_OUT_OF_INLINED(&position, at->code->calls + 1))
		return false;
	*at = (struct location){
		at->code,      position.inlined, at->code->calls[position.inlined].function,
		position.line, position.column,	 at->kind};
	return true;
}

void report_code_init(struct report *report);
void report_code_deinit(struct report *report);

/* NULL if there is none. */
const struct report_code *report_code_starting_at(const struct report *report, uint64_t start);
const struct jitreg_deopt *report_code_deopt(const struct report_code *code, uint32_t id);

/* The result lasts until the next call of either. */
const struct location *locate_instruction(struct report *report, uint64_t address);
const struct location *locate_caller(struct report *report, uint64_t address,
				     enum report_callers callers);

#endif
