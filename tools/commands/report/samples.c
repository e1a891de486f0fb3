#include "tools/commands/report/samples.h"

#include "tools/commands/report/code.h"
#include "tools/commands/report/stack-copy.h"

static void push_frame(struct report *report, const struct location *at, bool is_inlined)
{
	ARRAY_PUSH(&report->words, at->function);
	if (report->options.keeps_frames)
		ARRAY_PUSH(&report->frames,
			   (struct sampled_frame){at->function, at->line, at->kind, is_inlined});
}

static void push_frames(struct report *report, const struct location *innermost)
{
	struct location at = *innermost;

	do
		push_frame(report, &at, at.inlined);
	while (location_step_out(report, &at));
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

/* Starts a struct report_stack in report->words. */
static void begin_stack(struct report *report, const struct sample_event *sample,
			const struct location *innermost)
{
	report->words.count = report->frames.count = 0;
	ARRAY_PUSH(&report->words,
		   sample->in_garbage_collector ? TICK_GARBAGE_COLLECTOR : innermost->kind);
	ARRAY_PUSH(&report->words, innermost->line);
}

static void stack_of_addresses(struct report *report, const struct sample_event *sample)
{
	size_t first = is_interpreting_caller(report, sample);
	const struct location *at =
		locate_instruction(report, sample->pc_count ? sample->pcs[first] : 0);

	begin_stack(report, sample, at);
	push_frames(report, at);
	for (size_t i = first + 1; i < sample->pc_count; i++) {
		at = locate_caller(report, sample->pcs[i], sample->callers);
		if (!repeats_callee(report, sample, at))
			push_frames(report, at);
	}
}

/* Here too, a bytecode handler gives way to its function. */
static void stack_of_calls(struct report *report, const struct sample_event *sample)
{
	const struct sampled_call *calls = sample->calls;
	size_t first = sample->call_count > 1 && calls[0].kind == JITREG_KIND_STUB &&
		       !calls[0].file && calls[1].kind == JITREG_KIND_INTERPRETER && calls[1].file;

	for (size_t i = first; i < sample->call_count; i++) {
		struct location at = locate_call(report, &calls[i]);

		if (i == first)
			begin_stack(report, sample, &at);
		if (i == first || !repeats_callee(report, sample, &at))
			push_frame(report, &at, sample->calls[i].is_inlined);
	}
}

/* In the report's ticks. What does not fill one is kept for the next sample. */
static uint32_t ticks_of(struct report *report, const struct sample_event *sample)
{
	uint32_t ticks = sample->ticks ?: 1;

	if (report->input_interval == report->interval)
		return ticks;

	unsigned __int128 time =
		(unsigned __int128)ticks * report->input_interval + report->spare_time;

	report->spare_time = time % report->interval;
	return time / report->interval > UINT32_MAX ? UINT32_MAX : time / report->interval;
}

static void count_frames(struct report *report, uint32_t thread, uint32_t ticks)
{
	size_t size = report->frames.count * sizeof *report->frames.items;

	report->words.count = 0;
	ARRAY_PUSH(&report->words, thread);
	ARRAY_RESERVE(&report->words, size / sizeof(uint32_t));
	memcpy(report->words.items + 1, report->frames.items, size);
	*(uint64_t *)intern_value_of(&report->framed_stacks, report->words.items,
				     sizeof thread + size) += ticks;
}

void report_count_sample(struct report *report, const struct sample_event *given)
{
	struct sample_event sample = *given;

	sample.thread = sample.thread ?: report->nameless_thread;
	if (report->options.has_thread && sample.thread != report->options.thread)
		return;
	sample.ticks = ticks_of(report, &sample);
	if (!sample.ticks)
		return;
	if (sample.copy)
		unwind_stack_copy(report, &sample);
	(sample.call_count ? stack_of_calls : stack_of_addresses)(report, &sample);

	struct timeline_entry entry = {intern(&report->stacks, report->words.items,
					      report->words.count * sizeof(uint32_t)),
				       sample.ticks};

	*(uint64_t *)intern_value(&report->stacks, entry.stack) += entry.ticks;
	*(uint64_t *)intern_value_of(&report->threads, &sample.thread, sizeof sample.thread) +=
		entry.ticks;
	report->ticks += entry.ticks;
	if (report->options.timeline)
		fwrite(&entry, sizeof entry, 1, report->options.timeline);
	if (report->options.keeps_frames)
		count_frames(report, sample.thread, entry.ticks);
}
