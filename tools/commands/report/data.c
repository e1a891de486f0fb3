#include "tools/commands/report/data.h"

#include "tools/commands/report/code.h"
#include "tools/commands/report/deopts.h"

enum { DEFAULT_INTERVAL = 1000000 };

struct report *report_create(const struct report_options *options)
{
	struct report *report = allocate(1, sizeof *report);

	report->options = *options;
	report->interval = DEFAULT_INTERVAL;
	report->stacks.value_size = report->threads.value_size = sizeof(uint64_t);
	report_intern_function(
		report, (struct report_function){.name = "(unknown)", .origin = ORIGIN_UNKNOWN});
	report_code_init(report);
	report_deopts_init(report);
	return report;
}

void report_destroy(struct report *report)
{
	report_deopts_deinit(report);
	report_code_deinit(report);
	intern_deinit(&report->strings);
	intern_deinit(&report->functions);
	intern_deinit(&report->stacks);
	intern_deinit(&report->threads);
	free(report->words.items);
	free(report);
}

uint32_t report_intern_function(struct report *report, struct report_function function)
{
	function.name = intern_string(&report->strings, function.name);
	function.file = intern_string(&report->strings, function.file);
	return intern(&report->functions, &function, sizeof function);
}

static void push_functions(struct report *report, const struct location *innermost)
{
	struct location at = *innermost;

	do
		ARRAY_PUSH(&report->words, at.function);
	while (location_step_out(&at));
}

/* A runtime may add the entry of the native function that it has called, which the tick may be in.
 * And a run of unknown frames says no more than one. */
static bool repeats_callee(const struct report *report, const struct sample_event *sample,
			   const struct location *caller)
{
	return caller->function == report->words.items[report->words.count - 1] &&
	       (caller->kind == TICK_UNKNOWN ||
		(caller->kind == TICK_NATIVE && sample->callers == CALLERS_INSIDE_ADDRESSES));
}

static bool is_bytecode_handler(const struct report *report, const struct location *at)
{
	return at->kind == JITREG_KIND_INTERPRETER && !report_function(report, at->function)->line;
}

/* The time that an interpreter takes belongs to the function that it is running. */
static bool is_interpreting_caller(struct report *report, const struct sample_event *sample)
{
	return sample->callers == CALLERS_INSIDE_ADDRESSES && sample->pc_count > 1 &&
	       is_bytecode_handler(report, locate_instruction(report, sample->pcs[0])) &&
	       locate_instruction(report, sample->pcs[1])->kind == JITREG_KIND_INTERPRETER;
}

/* Builds a struct report_stack in report->words. */
static void build_stack(struct report *report, const struct sample_event *sample)
{
	size_t first = is_interpreting_caller(report, sample);
	const struct location *at =
		locate_instruction(report, sample->pc_count ? sample->pcs[first] : 0);

	report->words.count = 0;
	ARRAY_PUSH(&report->words,
		   sample->in_garbage_collector ? TICK_GARBAGE_COLLECTOR : at->kind);
	ARRAY_PUSH(&report->words, at->line);
	push_functions(report, at);
	for (size_t i = first + 1; i < sample->pc_count; i++) {
		at = locate_caller(report, sample->pcs[i], sample->callers);
		if (!repeats_callee(report, sample, at))
			push_functions(report, at);
	}
}

static void add_sample(struct report *report, const struct sample_event *sample)
{
	if (report->options.has_thread && sample->thread != report->options.thread)
		return;
	build_stack(report, sample);

	struct timeline_entry entry = {
		intern(&report->stacks, report->words.items,
		       report->words.count * sizeof(uint32_t)),
		sample->ticks ? sample->ticks : 1,
	};

	*(uint64_t *)intern_value(&report->stacks, entry.stack) += entry.ticks;
	*(uint64_t *)intern_value_of(&report->threads, &sample->thread, sizeof sample->thread) +=
		entry.ticks;
	report->ticks += entry.ticks;
	if (report->options.timeline)
		fwrite(&entry, sizeof entry, 1, report->options.timeline);
}

void report_take(void *context, const struct event *event)
{
	struct report *report = context;

	switch (event->kind) {
	case EVENT_SAMPLE:
		add_sample(report, event->sample);
		break;
	case EVENT_DEOPT:
		report_count_deopt(report, event->deopt);
		break;
	case EVENT_LOSS:
		report->lost_samples += event->lost_count;
		break;
	case EVENT_INTERVAL:
		report->interval = event->interval ?: report->interval;
		break;
	default:
		report_follow_code(report, event);
	}
}
