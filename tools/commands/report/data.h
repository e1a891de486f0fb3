/* What a report has gathered. Samples are summed by stack as they come, so memory grows with the
 * code and the distinct stacks, and not with the ticks. */
#ifndef TOOLS_COMMANDS_REPORT_DATA_H
#define TOOLS_COMMANDS_REPORT_DATA_H

#include "runtimes/log-format.h"
#include "tools/code/map.h"
#include "tools/commands/report/native.h"
#include "tools/formats/source-maps/finder.h"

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

/* For formats that show more of each frame than its function. */
struct sampled_frame {
	uint32_t function, line;
	uint16_t kind, is_inlined;
};

struct framed_stack {
	uint32_t thread;
	struct sampled_frame frames[]; /* Innermost first. */
};

struct timeline_entry {
	uint32_t stack, ticks;
};

struct report_options {
	const char *debug_folder;
	bool has_thread, keeps_frames, maps_sources;
	uint32_t thread; /* The only one that counts. */
	FILE *timeline;	 /* If not NULL, it gets a struct timeline_entry for each sample. */
};

/* As it is now. */
struct report_process {
	struct code_map code;
	struct native_map native;
	uint64_t epoch; /* No other process has had it, and it changes with the code and the
			   mappings. */
};

struct report {
	struct report_options options;
	const struct log_format *log; /* NULL unless that is what it has read. */
	uint64_t interval;	      /* Nanoseconds. */
	uint64_t ticks, lost_samples;
	struct intern_table strings, functions;
	struct intern_table stacks, threads; /* Their values are uint64_t ticks. */
	struct intern_table deopt_sites, deopt_callers;

	struct intern_table thread_names;  /* Their values are texts. */
	struct intern_table framed_stacks; /* Of struct framed_stack, with uint64_t ticks, if the
					      options ask for them. */

	/* The file that is being read. */
	uint64_t input_interval,
		spare_time;	  /* Its ticks may be of another length than the report's. */
	uint32_t nameless_thread; /* What its thread 0 counts as. */
	struct source_maps source_maps;
	struct intern_table processes;	/* Their values are struct report_process. */
	struct report_process *process; /* The one that events are of. */

	struct native_files native_files;
	struct cached_location *cache;
	uint64_t last_epoch;
	uint64_t cut_copies; /* Samples whose copy of the stack ended before the stack did. */
	ARRAY(uint64_t) pcs; /* Those of such a sample. */
	ARRAY(struct sampled_frame) frames;

	ARRAY(uint32_t) words; /* Room to build keys in. */
};

struct report *report_create(const struct report_options *options);
void report_destroy(struct report *report);

/* A sample is named at once, by the code that is at its addresses then. */
void report_take(void *report, const struct event *event);

/* Before the events of each file. Its samples of thread 0 count as those of nameless_thread. time
 * is when it was written. */
void report_begin_input(struct report *report, uint32_t nameless_thread, time_t time);

/* NULL if it is not known. */
const char *report_thread_name(const struct report *report, uint32_t thread);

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

static inline size_t framed_stack_depth(const struct report *report, uint32_t number)
{
	return (intern_key_size(&report->framed_stacks, number) - sizeof(struct framed_stack)) /
	       sizeof(struct sampled_frame);
}

static inline uint64_t framed_stack_ticks(const struct report *report, uint32_t number)
{
	return *(const uint64_t *)intern_value(&report->framed_stacks, number);
}

static inline uint64_t report_stack_ticks(const struct report *report, uint32_t number)
{
	return *(const uint64_t *)intern_value(&report->stacks, number);
}

#endif
