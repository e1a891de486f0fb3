/* Deopts, counted by site: a reason and a stack of inlined frames, in any compilation. */
#ifndef TOOLS_COMMANDS_REPORT_DEOPTS_H
#define TOOLS_COMMANDS_REPORT_DEOPTS_H

#include "tools/commands/report/data.h"

struct frame_list {
	const struct report_frame *frames; /* Innermost first. */
	size_t depth;
};

struct deopt_callers {
	struct frame_list stack;
	uint64_t count;
};

struct deopt_site {
	const char *reason;
	uint32_t kind, number;
	struct frame_list stack; /* The last frame is the function that was compiled. */
	uint64_t count, compilations;
	uint64_t last_compilation;
	uint32_t learning_count;	       /* As in struct taken_deopt. */
	uint64_t reason_count;		       /* Of all sites with this reason. */
	ARRAY(struct deopt_callers *) callers; /* The most frequent first. */
};

void report_deopts_init(struct report *report);
void report_deopts_deinit(struct report *report);

void report_count_deopt(struct report *report, const struct taken_deopt *deopt);

/* Whether the JIT keeps running into it. */
bool is_deopt_loop(const struct deopt_site *site);

/* All sites by reason, the most frequent first, and then NULL. Free the array alone. */
struct deopt_site **report_sorted_deopts(struct report *report);

/* For each function, the most frequent site that is in it or has cost it its code, or NULL. Free
 * the array alone. */
const struct deopt_site **report_deopts_by_function(struct report *report);

#endif
