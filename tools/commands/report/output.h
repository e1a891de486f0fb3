/* The formats of a report. All write to stdout. */
#ifndef TOOLS_COMMANDS_REPORT_OUTPUT_H
#define TOOLS_COMMANDS_REPORT_OUTPUT_H

#include "tools/commands/report/data.h"

enum report_view {
	VIEW_FLAT = 1 << 0,
	VIEW_KINDS = 1 << 1,
	VIEW_LINES = 1 << 2,
	VIEW_BOTTOM_UP = 1 << 3,
	VIEW_TOP_DOWN = 1 << 4,
	VIEW_DEOPTS = 1 << 5,
};

struct text_options {
	unsigned views;	    /* 0 for an overview. */
	double min_percent; /* Negative for each view's own default. */
};

void print_text_report(struct report *report, const struct text_options *options);
void print_folded_report(const struct report *report);
void print_json_report(struct report *report);

/* The report must have a timeline. Returns an exit status. */
int print_cpuprofile(struct report *report);

/* These two need a report that has kept its frames. */
void print_flame_graph(struct report *report, const char *title);
int print_pprof(const struct report *report); /* Returns an exit status. */

/* Shared by the formats. */

/* Prints all loops, and then no more than max_sites by reason. */
void print_deopts(struct report *report, size_t max_sites);

const char *tick_kind_term(uint32_t kind);

/* "FILE:LINE:COLUMN" as far as they are known, or a symbol's library. It may be empty. Free it. */
char *format_place(const struct report_function *function, uint32_t line, uint32_t column);

/* The name, for the caller to free. A C++ name that is longer than width loses its types. */
char *format_short_name(const struct report_function *function, size_t width);

/* The name and then the place, for a terminal. */
void print_function(const struct report_function *function, uint32_t line, uint32_t column);

#endif
