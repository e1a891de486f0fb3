#include "jitreg/outputs/outputs.h"

#include "jitreg/base/sandbox.h"
#include "jitreg/outputs/child.h"
#include "jitreg/outputs/objects.h"
#include "jitreg/store/map.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

struct outputs_state outputs;

/* The lock guards it. It is not on the stack, of which an add has little. */
static struct problem last_problem;

/* The output of the lowest bit. */
static const struct output *first_of(unsigned set)
{
	return outputs.on[__builtin_ctz(set)];
}

bool output_is_on(const struct output *output)
{
	return outputs.enabled & output->bit;
}

void output_stop(const struct output *output)
{
	if (!output_is_on(output))
		return;
	outputs.enabled &= ~output->bit;
	outputs.with_files &= ~output->bit;
	output->stop();
}

/* A closed pipe or a limit on file size raises a signal, which would end the program. */
static void write_without_signals(const struct iovec *parts, size_t count)
{
	uint64_t signals = UINT64_C(1) << (SIGPIPE - 1) | UINT64_C(1) << (SIGXFSZ - 1), old = 0;

	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, &old, sizeof old);
	if (syscall(SYS_writev, STDERR_FILENO, parts, count) < 0) {
		signals &= ~old;
		syscall(SYS_rt_sigtimedwait, &signals, NULL, &(struct timespec){0}, sizeof signals);
	}
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old, NULL, sizeof old);
}

void output_say(const char *const *parts)
{
	enum { MOST_PARTS = 6 };
	struct iovec line[MOST_PARTS + 2] = {{"jitreg: ", strlen("jitreg: ")}};
	size_t count = 1;

	for (; *parts && count <= MOST_PARTS; parts++)
		line[count++] = (struct iovec){(void *)*parts, strlen(*parts)};
	line[count++] = (struct iovec){"\n", 1};
	if (!is_sandboxed())
		write_without_signals(line, count);
}

void output_say_it_is_off(const struct output *output, const struct problem *problem)
{
	output_say((const char *[]){"the ", output->name, " output is off: ", problem->text, NULL});
}

void output_fail(const struct output *output, const struct problem *problem)
{
	/* A signal handler has forked during this change. The child has no file yet to fail. */
	if (output->disown && !outputs.pid)
		return;
	output_stop(output);
	output_say_it_is_off(output, problem);
}

void output_batch_empty(struct writer *batch)
{
	batch->size = 0;
	if (batch->capacity > 16 * (size_t)OUTPUT_BATCH_SIZE) {
		writer_deinit(batch);
		writer_init(batch, NULL, 0);
	}
}

struct overlaps {
	const struct group *group;
	struct span_search search;
	uint64_t start, end;
};

static struct overlaps overlaps_of(uint64_t start, uint64_t end)
{
	struct overlaps overlaps = {.start = start, .end = end};

	if (map_is_open()) {
		overlaps.group = map_group_after(start);
		overlaps.search = spans_search(&overlaps.group->spans, start, end);
	}
	return overlaps;
}

static bool next_overlap(struct overlaps *overlaps, struct span *span)
{
	while (overlaps->group && overlaps->group->start < overlaps->end) {
		if (spans_next(&overlaps->search, span))
			return true;
		overlaps->group = group_next(overlaps->group);
		overlaps->search =
			spans_search(&overlaps->group->spans, overlaps->start, overlaps->end);
	}
	return false;
}

int output_replay(const struct output *output, struct problem *problem)
{
	struct overlaps all = overlaps_of(0, UINT64_MAX);
	struct span span;
	int result = 0;

	while (!result && output->add && next_overlap(&all, &span)) {
		struct function function = group_function(all.group, &span);

		result = output->add(&function, (const void *)span.start, problem);
	}
	return !result && output->add && objects_have_code() ? objects_replay(output, problem)
							     : result;
}

void outputs_list_overlaps(struct writer *spans, const struct function *functions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct overlaps overlaps =
			overlaps_of(functions[i].start, function_end(&functions[i]));
		struct span span;

		while (next_overlap(&overlaps, &span))
			if (!i || span.start >= function_end(&functions[i - 1]))
				writer_bytes(spans, &span, sizeof span);
	}
}

void outputs_add(uint64_t start, const void *bytes)
{
	struct span span;
	const struct group *group = map_find(start, &span);
	struct function function = group_function(group, &span);

	outputs_add_to(~0U, &function, bytes);
}

void outputs_add_to(unsigned chosen, const struct function *function, const void *bytes)
{
	for (unsigned set = outputs.enabled & chosen; set; set &= set - 1)
		if (first_of(set)->add && first_of(set)->add(function, bytes, &last_problem))
			output_fail(first_of(set), &last_problem);
}

void outputs_remove_from(unsigned chosen, uint64_t start, uint64_t end, bool is_replaced)
{
	for (unsigned set = outputs.enabled & chosen; set; set &= set - 1)
		if (first_of(set)->remove &&
		    first_of(set)->remove(start, end, is_replaced, &last_problem))
			output_fail(first_of(set), &last_problem);
}

void outputs_remove_range(uint64_t start, uint64_t end)
{
	struct overlaps overlaps = overlaps_of(start, end);
	struct span span;

	while (next_overlap(&overlaps, &span))
		outputs_remove(span.start, span.end, false);
}

void outputs_flush(void)
{
	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->flush && first_of(set)->flush(&last_problem))
			output_fail(first_of(set), &last_problem);
}

void outputs_begin_change(void)
{
	child_restart_outputs();
	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->begin_change && first_of(set)->begin_change(&last_problem))
			output_fail(first_of(set), &last_problem);
}

void output_cancel(const struct output *output)
{
	if (output->cancel)
		output->cancel();
	output_stop(output);
}

int output_start(const struct output *output, struct problem *problem)
{
	if (output->disown && is_sandboxed())
		return refuse(problem, EPERM,
			      "it needs a file, which jitreg_sandbox() has forbidden");

	int result = output->start ? output->start(problem) : 0;

	if (result)
		return result;
	outputs.on[__builtin_ctz(output->bit)] = output;
	outputs.enabled |= output->bit;
	if (output->disown) {
		outputs.with_files |= output->bit;
		outputs.pid = getpid();
		child_watch_forks();
	}
	result = output_replay(output, problem);
	if (!result && output->flush)
		result = output->flush(problem);
	if (result)
		output_cancel(output);
	return result;
}
