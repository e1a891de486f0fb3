/* A flame graph, as one SVG file. Callees hang below their callers, so a browser opens it at the
 * widest frames. Users' text is only ever the text of an element. */
#include "tools/commands/report/output.h"

#include "dwarfgen/base/utf8.h"
#include "tools/commands/report/deopts.h"
#include "tools/commands/report/tree.h"
#include "tools/support/text.h"

#include <inttypes.h>

enum { ROW = 18, HEAD = 62, MARGIN = 8, LONGEST_LABEL = 160 };

/* About half a pixel of a wide screen. */
#define LEAST_PERCENT 0.03

static const char *const colours[TICK_KIND_COUNT] = {
	[JITREG_KIND_FUNCTION] = "#8fd3c7",  [JITREG_KIND_BASELINE] = "#c9e07a",
	[JITREG_KIND_OPTIMIZED] = "#6cc46c", [JITREG_KIND_INTERPRETER] = "#f5d76e",
	[JITREG_KIND_STUB] = "#cbb8a0",	     [JITREG_KIND_BUILTIN] = "#9ec5f0",
	[JITREG_KIND_REGEXP] = "#f2b5d4",    [JITREG_KIND_WASM] = "#c3a6f0",
	[TICK_NATIVE] = "#f4a582",	     [TICK_GARBAGE_COLLECTOR] = "#e0885f",
	[TICK_UNKNOWN] = "#d0d0d0",
};

static const char style[] = "text{font:12px sans-serif;pointer-events:none}"
			    ".frame{cursor:pointer}"
			    ".frame>rect{width:100%;height:17px;stroke:#fff;stroke-width:.5}"
			    ".frame:hover>rect{stroke:#000;stroke-width:2}"
			    ".inlined>text{font-style:italic}"
			    ".stripes{fill:url(#stripes)}"
			    ".frame>.deopt{height:4px;fill:#d00000;stroke:none}";

/* A click makes a frame as wide as the page. */
static const char script[] =
	"const frames=[...document.querySelectorAll('.frame')].map(node=>({node,"
	"x:parseFloat(node.getAttribute('x')),width:parseFloat(node.getAttribute('width'))}));\n"
	"for(const chosen of frames)chosen.node.onclick=()=>{for(const f of frames){"
	"const left=Math.max(0,(f.x-chosen.x)/chosen.width),"
	"right=Math.min(1,(f.x+f.width-chosen.x)/chosen.width);"
	"f.node.setAttribute('x',left*100+'%');"
	"f.node.setAttribute('width',Math.max(0,right-left)*100+'%')}};";

/* What a node's ticks were in. Its function may have had several kinds of code. */
struct node_ticks {
	uint64_t of_kind[TICK_KIND_COUNT], inlined;
	uint64_t next_start; /* Of its next child, in ticks from the left. */
};

struct flame_graph {
	const struct report *report;
	struct tree tree;
	uint32_t *shown; /* By node: its place in ticks, or 0 if it is too narrow. The root has that
			    place. */
	ARRAY(struct node_ticks) ticks;
	const struct deopt_site **deopts;
	uint32_t depth;
};

static void print_markup(const char *text)
{
	char *shown = printable_text(text);

	for (const char *at = shown; *at; at++) {
		/* XML has no way to hold U+FFFE and U+FFFF. */
		if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3)) {
			printf("&#%d;", REPLACEMENT_CHARACTER);
			at += 2;
		} else if (strchr("<>&", *at)) {
			printf("&#%d;", *at);
		} else {
			putchar(*at);
		}
	}
	free(shown);
}

static void sum_ticks(struct flame_graph *graph)
{
	const struct report *report = graph->report;

	graph->shown = allocate(graph->tree.nodes.count, sizeof *graph->shown);
	ARRAY_PUSH(&graph->ticks, (struct node_ticks){0});
	for (uint32_t node = TREE_ROOT; (node = tree_next(&graph->tree, node));) {
		graph->shown[node] = graph->ticks.count;
		graph->depth = max_u64(graph->depth, graph->tree.nodes.items[node].depth);
		ARRAY_PUSH(&graph->ticks, (struct node_ticks){0});
	}
	for (uint32_t i = 0; i < intern_count(&report->framed_stacks); i++) {
		const struct framed_stack *stack = intern_key(&report->framed_stacks, i);
		uint64_t ticks = framed_stack_ticks(report, i);
		uint32_t node = TREE_ROOT;

		for (size_t k = framed_stack_depth(report, i); k--;) {
			node = tree_child(&graph->tree, node, stack->frames[k].function);
			if (!graph->shown[node])
				break;
			graph->ticks.items[graph->shown[node]].of_kind[stack->frames[k].kind] +=
				ticks;
			graph->ticks.items[graph->shown[node]].inlined +=
				stack->frames[k].is_inlined * ticks;
		}
	}
}

static void begin_frame(const struct flame_graph *graph, const struct tree_node *node,
			uint64_t start, bool is_inlined)
{
	printf("<svg class=\"frame%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" "
	       "height=\"%d\"><title>",
	       is_inlined ? " inlined" : "", report_percent(graph->report, start),
	       HEAD + node->depth * ROW, report_percent(graph->report, node->ticks), ROW - 1);
}

static void print_details(const struct flame_graph *graph, const struct tree_node *node,
			  const struct node_ticks *ticks)
{
	const struct report_function *function = report_function(graph->report, node->function);
	const struct deopt_site *deopt = graph->deopts[node->function];
	char *place = format_place(function, function->line, function->column);

	print_markup(function->name);
	fputs(*place ? "\n" : "", stdout);
	print_markup(place);
	printf("\n%" PRIu64 " tick%s, %.1f%%", node->ticks, plural(node->ticks),
	       report_percent(graph->report, node->ticks));
	for (uint32_t kind = 0; kind < TICK_KIND_COUNT; kind++)
		if (ticks->of_kind[kind])
			printf("\n%s: %" PRIu64, tick_kind_term(kind), ticks->of_kind[kind]);
	if (ticks->inlined)
		printf("\ninlined: %" PRIu64, ticks->inlined);
	if (deopt) {
		printf("\ndeoptimized %" PRIu64 " time%s: ", deopt->count, plural(deopt->count));
		print_markup(deopt->reason);
	}
	free(place);
}

static void print_frame(struct flame_graph *graph, uint32_t number)
{
	const struct tree_node *node = &graph->tree.nodes.items[number];
	struct node_ticks *ticks = &graph->ticks.items[graph->shown[number]];
	struct node_ticks *parent = &graph->ticks.items[graph->shown[node->parent]];
	char *name = format_short_name(report_function(graph->report, node->function),
				       LONGEST_LABEL / 4);
	bool is_inlined = 2 * ticks->inlined > node->ticks;
	uint32_t main_kind = 0;

	for (uint32_t kind = 0; kind < TICK_KIND_COUNT; kind++)
		main_kind = ticks->of_kind[kind] > ticks->of_kind[main_kind] ? kind : main_kind;
	ticks->next_start = parent->next_start;
	parent->next_start += node->ticks;
	begin_frame(graph, node, ticks->next_start, is_inlined);
	print_details(graph, node, ticks);
	printf("</title><rect fill=\"%s\"/>%s%s<text x=\"3\" y=\"13\">", colours[main_kind],
	       is_inlined ? "<rect class=\"stripes\"/>" : "",
	       graph->deopts[node->function] ? "<rect class=\"deopt\"/>" : "");
	name[strnlen(name, LONGEST_LABEL)] = '\0';
	print_markup(name);
	puts("</text></svg>");
	free(name);
}

static void print_key(int *x, const char *attributes, const char *term)
{
	enum { SWATCH = 14, LETTER = 7 };

	printf("<rect x=\"%d\" y=\"38\" width=\"%d\" height=\"%d\" %s/><text x=\"%d\" "
	       "y=\"50\">%s</text>\n",
	       *x, SWATCH, SWATCH, attributes, *x + SWATCH + 4, term);
	*x += 2 * SWATCH + LETTER * (int)strlen(term);
}

static void print_legend(const struct flame_graph *graph)
{
	int x = MARGIN;

	for (uint32_t kind = 0; kind < TICK_KIND_COUNT; kind++) {
		bool is_used = false;
		char fill[32];

		for (size_t i = 0; i < graph->ticks.count; i++)
			is_used |= graph->ticks.items[i].of_kind[kind];
		snprintf(fill, sizeof fill, "fill=\"%s\"", colours[kind]);
		if (is_used)
			print_key(&x, fill, tick_kind_term(kind));
	}
	print_key(&x, "class=\"stripes\" stroke=\"#888\"", "inlined");
	print_key(&x, "fill=\"#d00000\"", "deoptimized");
}

static void print_head(const struct flame_graph *graph, const char *title)
{
	printf("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg "
	       "xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\" "
	       "style=\"background:#fff\">\n<style>%s</style>\n",
	       HEAD + (graph->depth + 1) * ROW + MARGIN, style);
	puts("<pattern id=\"stripes\" width=\"7\" height=\"7\" patternUnits=\"userSpaceOnUse\" "
	     "patternTransform=\"rotate(45)\"><path d=\"M1 0V7\" stroke=\"#000\" "
	     "stroke-opacity=\".15\" stroke-width=\"2\"/></pattern>");
	printf("<text x=\"%d\" y=\"24\" style=\"font-size:16px\">", MARGIN);
	print_markup(title);
	printf(": %" PRIu64 " tick%s of %g ms. Click a frame to zoom.</text>\n",
	       graph->report->ticks, plural(graph->report->ticks),
	       (double)graph->report->interval / 1e6);
	print_legend(graph);
}

void print_flame_graph(struct report *report, const char *title)
{
	struct flame_graph graph = {report, .deopts = report_deopts_by_function(report)};

	tree_init(&graph.tree, report, TREE_TOP_DOWN, LEAST_PERCENT);
	sum_ticks(&graph);
	print_head(&graph, title);
	if (report->ticks) {
		begin_frame(&graph, graph.tree.nodes.items, 0, false);
		puts("all</title><rect fill=\"#eee\"/><text x=\"3\" y=\"13\">all</text></svg>");
	}
	for (uint32_t node = TREE_ROOT; (node = tree_next(&graph.tree, node));)
		print_frame(&graph, node);
	printf("<script>%s</script>\n</svg>\n", script);
	tree_deinit(&graph.tree);
	free(graph.shown);
	free(graph.ticks.items);
	free(graph.deopts);
}
