#include "jitreg/outputs/outputs.h"

#include "jitreg/store/map.h"

#include <stdio.h>

struct outputs_state outputs;

/* The output of the lowest bit. */
static const struct output *first_of(unsigned set)
{
	return outputs.on[__builtin_ctz(set)];
}

static void stop(unsigned set)
{
	outputs.enabled &= ~set;
	for (; set; set &= set - 1)
		if (first_of(set)->stop)
			first_of(set)->stop();
}

bool output_is_on(const struct output *output)
{
	return outputs.enabled & output->bit;
}

void output_stop(const struct output *output)
{
	stop(outputs.enabled & output->bit);
}

void output_say_it_is_off(const struct output *output, const struct problem *problem)
{
	dprintf(2, "jitreg: the %s output is off: %s\n", output->name, problem->text);
}

void output_fail(const struct output *output, const struct problem *problem)
{
	output_stop(output);
	output_say_it_is_off(output, problem);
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
	return !result && output->flush ? output->flush(problem) : result;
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
	struct problem problem;
	struct span span;
	const struct group *group = map_find(start, &span);
	struct function function = group_function(group, &span);

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->add && first_of(set)->add(&function, bytes, &problem))
			output_fail(first_of(set), &problem);
}

void outputs_remove(uint64_t start, uint64_t end, bool is_replaced)
{
	struct problem problem;

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->remove &&
		    first_of(set)->remove(start, end, is_replaced, &problem))
			output_fail(first_of(set), &problem);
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
	struct problem problem;

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->flush && first_of(set)->flush(&problem))
			output_fail(first_of(set), &problem);
}

void outputs_begin_change(void)
{
	struct problem problem;

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->begin_change && first_of(set)->begin_change(&problem))
			output_fail(first_of(set), &problem);
}

void outputs_forked(void)
{
	struct problem problem;

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->forked && first_of(set)->forked(&problem))
			output_fail(first_of(set), &problem);
}

void output_cancel(const struct output *output)
{
	if (output->cancel)
		output->cancel();
	output_stop(output);
}

int output_start(const struct output *output, struct problem *problem)
{
	int result = output->start ? output->start(problem) : 0;

	if (result)
		return result;
	outputs.on[__builtin_ctz(output->bit)] = output;
	outputs.enabled |= output->bit;
	result = output_replay(output, problem);
	if (result)
		output_cancel(output);
	return result;
}
