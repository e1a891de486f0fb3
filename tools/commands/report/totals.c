#include "tools/commands/report/totals.h"

#include <string.h>

int compare_functions(const struct report *report, uint32_t a, uint32_t b)
{
	const struct report_function *x = report_function(report, a),
				     *y = report_function(report, b);

	if (x->name != y->name)
		return strcmp(x->name, y->name);
	if (x->file != y->file)
		return strcmp(x->file ? x->file : "", y->file ? y->file : "");
	return x->line != y->line ? COMPARE(x->line, y->line) : COMPARE(a, b);
}

/* report is NULL if the subjects are no functions. */
static int compare_totals(const void *left, const void *right, void *report)
{
	const struct total *a = left, *b = right;

	if (a->ticks != b->ticks)
		return COMPARE(b->ticks, a->ticks);
	if (a->with_callees != b->with_callees)
		return COMPARE(b->with_callees, a->with_callees);
	if (a->subject == b->subject)
		return COMPARE(a->line, b->line);
	return report ? compare_functions(report, a->subject, b->subject)
		      : COMPARE(a->subject, b->subject);
}

/* Drops the items that nothing was added to. */
static struct totals sorted(struct total *items, size_t count, const struct report *report)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (items[i].ticks || items[i].with_callees)
			items[kept++] = items[i];
	qsort_r(items, kept, sizeof *items, compare_totals, (void *)report);
	return (struct totals){items, kept};
}

struct totals function_totals(const struct report *report)
{
	uint32_t count = intern_count(&report->functions);
	struct total *items = allocate(count, sizeof *items);
	uint32_t *counted_until = allocate(count, sizeof *counted_until);

	for (uint32_t stack = 0; stack < intern_count(&report->stacks); stack++) {
		const uint32_t *functions = report_stack(report, stack)->functions;
		uint64_t ticks = report_stack_ticks(report, stack);

		items[functions[0]].ticks += ticks;
		for (size_t i = report_stack_depth(report, stack); i--;) {
			if (counted_until[functions[i]] <= stack)
				items[functions[i]].with_callees += ticks;
			counted_until[functions[i]] = stack + 1;
			items[functions[i]].subject = functions[i];
		}
	}
	free(counted_until);
	return sorted(items, count, report);
}

struct totals line_totals(const struct report *report)
{
	struct total *items = allocate(intern_count(&report->stacks), sizeof *items);
	struct intern_table lines = {0};

	for (uint32_t i = 0; i < intern_count(&report->stacks); i++) {
		const struct report_stack *stack = report_stack(report, i);
		uint32_t key[] = {stack->functions[0], stack->line};

		if (!stack->line)
			continue;

		struct total *item = &items[intern(&lines, key, sizeof key)];

		item->subject = stack->functions[0];
		item->line = stack->line;
		item->ticks += report_stack_ticks(report, i);
	}

	struct totals totals = sorted(items, intern_count(&lines), report);

	intern_deinit(&lines);
	return totals;
}

struct totals kind_totals(const struct report *report)
{
	struct total *items = allocate(TICK_KIND_COUNT, sizeof *items);

	for (uint32_t i = 0; i < intern_count(&report->stacks); i++) {
		uint32_t kind = report_stack(report, i)->kind;

		items[kind].subject = kind;
		items[kind].ticks += report_stack_ticks(report, i);
	}
	return sorted(items, TICK_KIND_COUNT, NULL);
}

struct totals thread_totals(const struct report *report)
{
	uint32_t count = intern_count(&report->threads);
	struct total *items = allocate(count, sizeof *items);

	for (uint32_t i = 0; i < count; i++) {
		items[i].subject = *(const uint32_t *)intern_key(&report->threads, i);
		items[i].ticks = *(const uint64_t *)intern_value(&report->threads, i);
	}
	return sorted(items, count, NULL);
}
