/* The function that the registration benchmarks add, through jitreg or through the baseline:
 * a name, a file and line, and two unwind steps. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "bench/baseline/baseline.h"
#include "bench/measure.h"

#include <jitreg.h>

enum { CODE_SIZE = 120, SLOT_SIZE = 128, FRAME_SIZE = 24 };

static const struct jitreg_step workload_steps[] = {
	{4, JITREG_STEP_CFA, JITREG_X64_RSP, FRAME_SIZE + 8},
	{CODE_SIZE - 1, JITREG_STEP_CFA, JITREG_X64_RSP, 8},
};

static inline void must(long result)
{
	if (result >= 0)
		return;
	fprintf(stderr, "%s\n", jitreg_last_error());
	exit(1);
}

static inline struct jitreg_code describe(const void *start, const char *name, uint32_t line)
{
	return (struct jitreg_code){
		.start = start,
		.size = CODE_SIZE,
		.name = name,
		.file = "app.js",
		.line = line,
		.unwind = JITREG_UNWIND_STEPS,
		.steps = workload_steps,
		.step_count = 2,
	};
}

static inline void add_with_jitreg(const void *start, const char *name, uint32_t line)
{
	struct jitreg_code code = describe(start, name, line);

	must(jitreg_add(&code));
}

static inline void add_with_baseline(const void *start, const char *name, uint32_t line)
{
	must(baseline_add(start, CODE_SIZE, name, "app.js", line, FRAME_SIZE));
}

#endif
