/* The views for people. */
#include "tools/commands/report/output.h"

#include "dwarfgen/base/basics.h"
#include "tools/commands/report/totals.h"
#include "tools/commands/report/tree.h"
#include "tools/support/text.h"

#include <inttypes.h>

/* Below this, a row of a tree gives its depth as a number. */
enum { DEEPEST_INDENT = 100 };

enum { WIDEST_NAME_COLUMN = 56, OVERVIEW_DEOPT_SITES = 10 };

static const double list_min_percent = 0.1, tree_min_percent = 1;

static size_t count_shown(const struct report *report, struct totals totals, double min_percent)
{
	size_t count = 0;

	while (count < totals.count && totals.items[count].ticks &&
	       report_percent(report, totals.items[count].ticks) >= min_percent)
		count++;
	return count;
}

static void print_rest(const struct report *report, struct totals totals, size_t shown,
		       double min_percent)
{
	uint64_t ticks = 0, count = 0;

	for (size_t i = shown; i < totals.count && totals.items[i].ticks; i++, count++)
		ticks += totals.items[i].ticks;
	if (count)
		printf("%6.1f%%  (%" PRIu64 " more below %g%%; --min-percent 0 shows them)\n",
		       report_percent(report, ticks), count, min_percent);
}

/* One very long name overflows its column, instead of pushing all rows out of sight. */
static size_t name_width(const struct report *report, struct totals totals, size_t shown)
{
	size_t widest = strlen("Function");

	for (size_t i = 0; i < shown; i++) {
		char *name = format_short_name(report_function(report, totals.items[i].subject),
					       WIDEST_NAME_COLUMN);

		widest = max_u64(widest, text_width(name));
		free(name);
	}
	return min_u64(widest, WIDEST_NAME_COLUMN);
}

/* Of functions, or of their lines. */
static void print_list(const struct report *report, bool of_lines, double min_percent)
{
	struct totals totals = of_lines ? line_totals(report) : function_totals(report);
	size_t shown = count_shown(report, totals, min_percent);
	size_t width = name_width(report, totals, shown);

	printf("\n%s\n%7s  %-*s %8s%s\n", of_lines ? "Hot lines" : "Flat profile", "Self",
	       (int)width, "Function", "Ticks", of_lines ? "  Line" : "   Total  Where");
	for (size_t i = 0; i < shown; i++) {
		const struct total *total = &totals.items[i];
		const struct report_function *function = report_function(report, total->subject);
		char *name = format_short_name(function, WIDEST_NAME_COLUMN);
		char *place = of_lines ? format_place(function, total->line, 0)
				       : format_place(function, function->line, function->column);

		printf("%6.1f%%  ", report_percent(report, total->ticks));
		print_padded(stdout, name, width);
		printf(" %8" PRIu64, total->ticks);
		if (!of_lines)
			printf(" %6.1f%%", report_percent(report, total->with_callees));
		fputs(*place ? "  " : "", stdout);
		print_text(stdout, place);
		putchar('\n');
		free(place);
		free(name);
	}
	print_rest(report, totals, shown, min_percent);
	free(totals.items);
}

static void print_kinds(const struct report *report)
{
	struct totals kinds = kind_totals(report), threads = thread_totals(report);

	puts("\nKinds of code");
	for (size_t i = 0; i < kinds.count; i++)
		printf("%6.1f%%  %-17s %8" PRIu64 "\n",
		       report_percent(report, kinds.items[i].ticks),
		       tick_kind_term(kinds.items[i].subject), kinds.items[i].ticks);
	if (threads.count > 1) {
		puts("\nThreads");
		for (size_t i = 0; i < threads.count; i++) {
			const char *name = report_thread_name(report, threads.items[i].subject);

			printf("%6.1f%%  %-17u %8" PRIu64 "%s",
			       report_percent(report, threads.items[i].ticks),
			       threads.items[i].subject, threads.items[i].ticks, name ? "  " : "");
			print_text(stdout, name ?: "");
			putchar('\n');
		}
	}
	free(kinds.items);
	free(threads.items);
}

static void print_tree(const struct report *report, enum tree_direction direction,
		       double min_percent)
{
	struct tree tree;

	tree_init(&tree, report, direction, min_percent);
	if (direction == TREE_TOP_DOWN)
		printf("\nTop down: callees under their callers\n%7s %7s", "Total", "Self");
	else
		printf("\nBottom up: callers under their callees\n%7s", "Share");
	printf(" %8s  Function\n", "Ticks");
	for (uint32_t i = TREE_ROOT; (i = tree_next(&tree, i));) {
		const struct tree_node *node = &tree.nodes.items[i];
		const struct report_function *function = report_function(report, node->function);

		printf("%6.1f%%", report_percent(report, node->ticks));
		if (direction == TREE_TOP_DOWN)
			printf(" %6.1f%%", report_percent(report, node->own_ticks));
		printf(" %8" PRIu64 "%*s", node->ticks,
		       (int)min_u64(node->depth, DEEPEST_INDENT) * 2, "");
		if (node->depth > DEEPEST_INDENT)
			printf("[%u] ", (unsigned)node->depth);
		print_function(function, function->line, function->column);
		putchar('\n');
	}
	tree_deinit(&tree);
}

static void print_tick_views(const struct report *report, unsigned views, double min_percent)
{
	double for_lists = min_percent < 0 ? list_min_percent : min_percent;
	double for_trees = min_percent < 0 ? tree_min_percent : min_percent;

	if (views & VIEW_FLAT)
		print_list(report, false, for_lists);
	if (views & VIEW_KINDS)
		print_kinds(report);
	if (views & VIEW_LINES)
		print_list(report, true, for_lists);
	if (views & VIEW_BOTTOM_UP)
		print_tree(report, TREE_BOTTOM_UP, for_trees);
	if (views & VIEW_TOP_DOWN)
		print_tree(report, TREE_TOP_DOWN, for_trees);
}

void print_text_report(struct report *report, const struct text_options *options)
{
	printf("%" PRIu64 " tick%s of %g ms", report->ticks, plural(report->ticks),
	       (double)report->interval / 1e6);
	if (report->lost_samples)
		printf(", and %" PRIu64 " lost", report->lost_samples);
	putchar('\n');
	if (report->ticks)
		print_tick_views(report, options->views ? options->views : VIEW_FLAT | VIEW_KINDS,
				 options->min_percent);
	if (options->views & VIEW_DEOPTS)
		print_deopts(report, SIZE_MAX);
	else if (!options->views && intern_count(&report->deopt_sites))
		print_deopts(report, OVERVIEW_DEOPT_SITES);
}
