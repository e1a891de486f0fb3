/* What a report has gathered. Samples are summed by stack as they come, so memory grows with the
 * code and the distinct stacks, and not with the ticks. */
#ifndef TOOLS_COMMANDS_REPORT_DATA_H
#define TOOLS_COMMANDS_REPORT_DATA_H

#include "runtimes/log-format.h"
#include "tools/code/map.h"
#include "tools/commands/report/native.h"

#include <stdio.h>

/* What a tick was spent in: an enum jitreg_kind, or one of these. */
enum { TICK_NATIVE = JITREG_KIND_WASM + 1, TICK_GARBAGE_COLLECTOR, TICK_UNKNOWN, TICK_KIND_COUNT };

enum origin { ORIGIN_JIT, ORIGIN_SYMBOL, ORIGIN_LIBRARY, ORIGIN_UNKNOWN };

/* All compilations of a function, and all inlined copies of it, are one of these. */
struct report_function {
	const char *name, *file;
	uint32_t line, column;
	uint64_t origin; /* enum origin. It is this wide so that the key has no padding. */
};

/* The function of an address that nothing is known about. */
enum { UNKNOWN_FUNCTION };

struct report_stack {
	uint32_t kind, line;  /* Of the interrupted instruction. */
	uint32_t functions[]; /* Innermost first. There is at least one. */
};

struct report_frame {
	uint32_t function, line, column;
	uint32_t is_inlined; /* Into the next frame. */
};

struct timeline_entry {
	uint32_t stack, ticks;
};

struct report_options {
	const char *debug_folder;
	bool has_thread;
	uint32_t thread; /* The only one that counts. */
	FILE *timeline;	 /* If not NULL, it gets a struct timeline_entry for each sample. */
};

struct report {
	struct report_options options;
	const struct log_format *log; /* NULL unless that is what it has read. */
	uint64_t interval;	      /* Nanoseconds. */
	uint64_t ticks, lost_samples;
	struct intern_table strings, functions;
	struct intern_table stacks, threads; /* Their values are uint64_t ticks. */
	struct intern_table deopt_sites, deopt_callers;

	/* The process as it is now. */
	struct code_map code;
	struct native_map native;
	struct cached_location *cache;
	uint64_t mapping_count; /* So far. The cache is good while this and the code stay. */

	ARRAY(uint32_t) words; /* Room to build keys in. */
};

struct report *report_create(const struct report_options *options);
void report_destroy(struct report *report);

/* A sample is named at once, by the code that is at its addresses then. */
void report_take(void *report, const struct event *event);

static inline struct event_sink report_sink(struct report *report)
{
	return (struct event_sink){report_take, report, .wants_samples = true};
}

/* The function's number. The strings are copied. */
uint32_t report_intern_function(struct report *report, struct report_function function);

/* "[libc.so.6]", to free(). */
static inline char *format_library(const char *path)
{
	return format_string(*path == '[' ? "%s" : "[%s]", basename(path));
}

static inline double report_percent(const struct report *report, uint64_t ticks)
{
	return 100.0 * (double)ticks / (double)report->ticks;
}

static inline const struct report_function *report_function(const struct report *report,
							    uint32_t number)
{
	return intern_key(&report->functions, number);
}

static inline const struct report_stack *report_stack(const struct report *report, uint32_t number)
{
	return intern_key(&report->stacks, number);
}

static inline size_t report_stack_depth(const struct report *report, uint32_t number)
{
	return (intern_key_size(&report->stacks, number) - sizeof(struct report_stack)) /
	       sizeof(uint32_t);
}

static inline uint64_t report_stack_ticks(const struct report *report, uint32_t number)
{
	return *(const uint64_t *)intern_value(&report->stacks, number);
}

#endif
