/* The Profile type of Chrome's DevTools protocol, which DevTools and speedscope open. Its time is
 * the sum of the ticks, so that all viewers show the shares of the flat profile. */
#include "tools/commands/report/output.h"

#include "tools/commands/report/deopts.h"
#include "tools/commands/report/tree.h"
#include "tools/support/command.h"
#include "tools/support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* DevTools takes a time of 0 for none, and then draws an empty chart. */
enum { START_TIME = 1000 };

struct line_ticks {
	uint32_t node, line;
	uint64_t ticks;
};

struct cpuprofile {
	const struct report *report;
	struct tree tree;
	const struct deopt_site **deopts; /* By function: the most frequent one in it, or NULL. */
	ARRAY(struct line_ticks) lines;	  /* In order of node and line. */
	size_t next_line;
};

/* Ids count from 1. */
static uint32_t node_id(uint32_t node)
{
	return node + 1;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line_ticks *a = left, *b = right;

	return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->line, b->line);
}

static void find_lines(struct cpuprofile *profile)
{
	const struct report *report = profile->report;

	for (uint32_t i = 0; i < intern_count(&report->stacks); i++)
		if (report_stack(report, i)->line)
			ARRAY_PUSH(&profile->lines,
				   (struct line_ticks){profile->tree.node_of_stack[i],
						       report_stack(report, i)->line,
						       report_stack_ticks(report, i)});
	ARRAY_SORT(&profile->lines, compare_lines);
}

static void print_position_ticks(struct cpuprofile *profile, uint32_t node)
{
	const struct line_ticks *lines = profile->lines.items;
	size_t first = profile->next_line, i = first, count = profile->lines.count;

	while (i < count && lines[i].node == node) {
		struct line_ticks sum = lines[i];

		fputs(i == first ? ",\"positionTicks\":[" : ",", stdout);
		while (++i < count && compare_lines(&sum, &lines[i]) == 0)
			sum.ticks += lines[i].ticks;
		printf("{\"line\":%u,\"ticks\":%" PRIu64 "}", sum.line, sum.ticks);
	}
	if (i != first)
		putchar(']');
	profile->next_line = i;
}

static void print_call_frame(const struct report *report, const struct report_function *function)
{
	const char *file = function->file;

	fputs("\"callFrame\":{\"functionName\":", stdout);
	print_json(stdout, function->name);
	fputs(",\"url\":", stdout);
	print_json(stdout, file ? file : "");
	/* DevTools tells functions apart by their script's id, not by its URL. */
	printf(",\"scriptId\":\"%u\",\"lineNumber\":%" PRId64 ",\"columnNumber\":%" PRId64 "}",
	       file ? intern_find(&report->strings, file, strlen(file)) : 0,
	       (int64_t)function->line - 1, (int64_t)function->column - 1);
}

static void print_node(struct cpuprofile *profile, uint32_t number)
{
	static const struct report_function root = {.name = "(root)"};
	const struct tree_node *nodes = profile->tree.nodes.items, *node = &nodes[number];
	const struct report *report = profile->report;

	printf("%s\n{\"id\":%u,", number == TREE_ROOT ? "" : ",", node_id(number));
	print_call_frame(report,
			 number == TREE_ROOT ? &root : report_function(report, node->function));
	printf(",\"hitCount\":%" PRIu64 ",\"children\":[", node->own_ticks);
	for (uint32_t child = node->first_child; child; child = nodes[child].next_sibling)
		printf("%s%u", child == node->first_child ? "" : ",", node_id(child));
	putchar(']');
	if (number != TREE_ROOT && profile->deopts[node->function]) {
		fputs(",\"deoptReason\":", stdout);
		print_json(stdout, profile->deopts[node->function]->reason);
	}
	print_position_ticks(profile, number);
	putchar('}');
}

static uint64_t microseconds(const struct report *report, uint64_t ticks)
{
	return (unsigned __int128)ticks * report->interval / 1000;
}

/* A delta is the time before a sample, and so the length of the one before it. */
static void print_timeline(const struct cpuprofile *profile)
{
	const struct report *report = profile->report;
	FILE *timeline = report->options.timeline;
	struct timeline_entry entry;
	uint64_t ticks = 0, time = 0;

	fputs("\"samples\":[", stdout);
	rewind(timeline);
	for (bool is_first = true; fread(&entry, sizeof entry, 1, timeline); is_first = false)
		printf("%s%u", is_first ? "" : ",",
		       node_id(profile->tree.node_of_stack[entry.stack]));
	fputs("],\n\"timeDeltas\":[", stdout);
	rewind(timeline);
	for (; fread(&entry, sizeof entry, 1, timeline); ticks += entry.ticks) {
		printf("%s%" PRIu64, ticks ? "," : "", microseconds(report, ticks) - time);
		time = microseconds(report, ticks);
	}
	putchar(']');
}

int print_cpuprofile(struct report *report)
{
	struct cpuprofile profile = {.report = report};
	FILE *timeline = report->options.timeline;

	if (fflush(timeline) != 0 || ferror(timeline))
		return failure("cannot write the samples to a temporary file: %s", strerror(errno));
	tree_init(&profile.tree, report, TREE_TOP_DOWN, 0);
	profile.deopts = report_deopts_by_function(report);
	find_lines(&profile);
	fputs("{\"nodes\":[", stdout);
	for (uint32_t i = 0; i < profile.tree.nodes.count; i++)
		print_node(&profile, i);
	printf("],\n\"startTime\":%d,\"endTime\":%" PRIu64 ",\n", START_TIME,
	       START_TIME + microseconds(report, report->ticks));
	print_timeline(&profile);
	puts("}");
	tree_deinit(&profile.tree);
	free(profile.deopts);
	free(profile.lines.items);
	return ferror(timeline) ? failure("cannot read the samples back from a temporary file")
				: EXIT_SUCCESS;
}
