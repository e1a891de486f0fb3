/* Sums of a report's stacks. Each list is in order of ticks, the most first, and then of names. */
#ifndef TOOLS_COMMANDS_REPORT_TOTALS_H
#define TOOLS_COMMANDS_REPORT_TOTALS_H

#include "tools/commands/report/data.h"

struct total {
	uint32_t subject; /* A function's number, a kind or a thread. */
	uint32_t line;
	uint64_t ticks;
	uint64_t with_callees; /* A recursive function counts once in each stack. */
};

/* Free the items. */
struct totals {
	struct total *items;
	size_t count;
};

/* All functions that are in a stack, also those with no ticks of their own. */
struct totals function_totals(const struct report *report);
struct totals line_totals(const struct report *report);
struct totals kind_totals(const struct report *report);
struct totals thread_totals(const struct report *report);

/* By name and then by place. */
int compare_functions(const struct report *report, uint32_t a, uint32_t b);

#endif
