/* The whole report for scripts. docs/reports.md describes it. */
#include "tools/commands/report/output.h"

#include "tools/commands/report/deopts.h"
#include "tools/commands/report/totals.h"
#include "tools/commands/report/tree.h"
#include "tools/support/terms.h"
#include "tools/support/text.h"

#include <inttypes.h>

enum { FORMAT_VERSION = 1 };

/* One item on each line. */
static void begin_item(size_t index)
{
	fputs(index ? ",\n  {" : "\n  {", stdout);
}

static void print_identity(const struct report_function *function, uint32_t line, uint32_t column)
{
	fputs("\"name\": ", stdout);
	print_json(stdout, function->name);
	fputs(", \"file\": ", stdout);
	print_json(stdout, function->file);
	printf(", \"line\": %u, \"column\": %u", line, column);
}

/* Returns the index in the list for each function's number. */
static uint32_t *print_functions(const struct report *report)
{
	static const char *const origins[] = {"jit", "symbol", "library", "unknown"};
	uint32_t *indexes = allocate(intern_count(&report->functions), sizeof *indexes);
	struct totals totals = function_totals(report);

	fputs(",\n\"functions\": [", stdout);
	for (size_t i = 0; i < totals.count; i++) {
		const struct total *total = &totals.items[i];
		const struct report_function *function = report_function(report, total->subject);

		indexes[total->subject] = i;
		begin_item(i);
		print_identity(function, function->line, function->column);
		printf(", \"origin\": \"%s\", \"ticks\": %" PRIu64 ", \"total_ticks\": %" PRIu64
		       "}",
		       origins[function->origin], total->ticks, total->with_callees);
	}
	putchar(']');
	free(totals.items);
	return indexes;
}

static void print_summaries(const struct report *report)
{
	struct totals kinds = kind_totals(report), threads = thread_totals(report);

	fputs(",\n\"kinds\": {", stdout);
	for (size_t i = 0; i < kinds.count; i++)
		printf("%s\"%s\": %" PRIu64, i ? ", " : "", tick_kind_term(kinds.items[i].subject),
		       kinds.items[i].ticks);
	fputs("},\n\"threads\": {", stdout);
	for (size_t i = 0; i < threads.count; i++)
		printf("%s\"%u\": %" PRIu64, i ? ", " : "", threads.items[i].subject,
		       threads.items[i].ticks);
	fputs("},\n\"thread_names\": {", stdout);
	for (size_t i = 0; i < threads.count; i++) {
		printf("%s\"%u\": ", i ? ", " : "", threads.items[i].subject);
		print_json(stdout, report_thread_name(report, threads.items[i].subject));
	}
	putchar('}');
	free(kinds.items);
	free(threads.items);
}

static void print_lines(const struct report *report, const uint32_t *indexes)
{
	struct totals lines = line_totals(report);

	fputs(",\n\"lines\": [", stdout);
	for (size_t i = 0; i < lines.count; i++) {
		begin_item(i);
		printf("\"function\": %u, \"line\": %u, \"ticks\": %" PRIu64 "}",
		       indexes[lines.items[i].subject], lines.items[i].line, lines.items[i].ticks);
	}
	putchar(']');
	free(lines.items);
}

static void print_stacks(const struct report *report, const uint32_t *indexes)
{
	struct tree tree;
	size_t count = 0;

	tree_init(&tree, report, TREE_TOP_DOWN, 0);
	fputs(",\n\"stacks\": [", stdout);
	for (uint32_t i = TREE_ROOT; (i = tree_next(&tree, i));) {
		const struct tree_node *nodes = tree.nodes.items;

		if (!nodes[i].own_ticks)
			continue;
		begin_item(count++);
		printf("\"ticks\": %" PRIu64 ", \"functions\": [", nodes[i].own_ticks);
		for (uint32_t at = i; at != TREE_ROOT; at = nodes[at].parent)
			printf("%s%u", at == i ? "" : ", ", indexes[nodes[at].function]);
		fputs("]}", stdout);
	}
	putchar(']');
	tree_deinit(&tree);
}

static void print_frames(const struct report *report, struct frame_list stack)
{
	fputs("\"frames\": [", stdout);
	for (size_t i = 0; i < stack.depth; i++) {
		const struct report_frame *frame = &stack.frames[i];

		fputs(i ? ", {" : "{", stdout);
		print_identity(report_function(report, frame->function), frame->line,
			       frame->column);
		printf(", \"inlined\": %s}", frame->is_inlined ? "true" : "false");
	}
	putchar(']');
}

static void print_site(const struct report *report, const struct deopt_site *site)
{
	fputs("\"reason\": ", stdout);
	print_json(stdout, site->reason);
	printf(", \"kind\": \"%s\", \"count\": %" PRIu64 ", \"compilations\": %" PRIu64
	       ", \"loop\": %s, ",
	       deopt_kind_term(site->kind), site->count, site->compilations,
	       is_deopt_loop(site) ? "true" : "false");
	print_frames(report, site->stack);
	fputs(", \"callers\": [", stdout);
	for (size_t i = 0; i < site->callers.count; i++) {
		printf("%s{\"count\": %" PRIu64 ", ", i ? ", " : "", site->callers.items[i]->count);
		print_frames(report, site->callers.items[i]->stack);
		putchar('}');
	}
	fputs("]}", stdout);
}

void print_json_report(struct report *report)
{
	printf("{\"version\": %d, \"ticks\": %" PRIu64 ", \"lost_samples\": %" PRIu64
	       ", \"interval_ns\": %" PRIu64,
	       FORMAT_VERSION, report->ticks, report->lost_samples, report->interval);
	print_summaries(report);

	uint32_t *indexes = print_functions(report);
	struct deopt_site **sites = report_sorted_deopts(report);

	print_lines(report, indexes);
	print_stacks(report, indexes);
	fputs(",\n\"deopts\": [", stdout);
	for (size_t i = 0; sites[i]; i++) {
		begin_item(i);
		print_site(report, sites[i]);
	}
	puts("]}");
	free(sites);
	free(indexes);
}
