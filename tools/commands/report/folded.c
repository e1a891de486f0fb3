/* Folded stacks, as flame-graph tools read them: "OUTER;INNER TICKS". */
#include "tools/commands/report/output.h"

#include "tools/commands/report/tree.h"
#include "tools/support/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* The format has no escape for its separator, so that gets the one of control characters. */
static void print_without_separator(FILE *out, const char *text)
{
	for (const char *separator; (separator = strchr(text, ';')); text = separator + 1) {
		print_bytes(out, text, separator - text);
		fputs("\\x3b", out);
	}
	print_text(out, text);
}

/* flamegraph.pl takes a number at the end of a stack for a second count. Takes over the frame. */
static char *without_last_number(char *frame)
{
	char *space = strrchr(frame, ' ');

	if (!space || !isdigit((unsigned char)space[1]) ||
	    space[1 + strspn(space + 1, "0123456789.")])
		return frame;
	*space = '\0';

	char *escaped = format_string("%s\\x20%s", frame, space + 1);

	free(frame);
	return escaped;
}

static char *format_frame(const struct report_function *function)
{
	char *place = format_place(function, function->line, function->column);
	struct printed_text text;
	FILE *out = printed_text_begin(&text);

	print_without_separator(out, function->name);
	fputs(*place ? " " : "", out);
	print_without_separator(out, place);
	free(place);
	return without_last_number(printed_text_end(&text));
}

void print_folded_report(const struct report *report)
{
	char **frames = allocate(intern_count(&report->functions), sizeof *frames);
	ARRAY(const char *) path = {0};
	struct tree tree;

	tree_init(&tree, report, TREE_TOP_DOWN, 0);
	for (uint32_t i = TREE_ROOT; (i = tree_next(&tree, i));) {
		const struct tree_node *node = &tree.nodes.items[i];

		if (!frames[node->function])
			frames[node->function] =
				format_frame(report_function(report, node->function));
		path.count = node->depth - 1;
		ARRAY_PUSH(&path, frames[node->function]);
		if (!node->own_ticks)
			continue;
		for (size_t depth = 0; depth < path.count; depth++) {
			fputs(path.items[depth], stdout);
			putchar(depth + 1 < path.count ? ';' : ' ');
		}
		printf("%" PRIu64 "\n", node->own_ticks);
	}
	tree_deinit(&tree);
	for (uint32_t i = 0; i < intern_count(&report->functions); i++)
		free(frames[i]);
	free(frames);
	free(path.items);
}
