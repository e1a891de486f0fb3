/* The view of deopts: loops first, and then the other sites by reason. */
#include "tools/commands/report/output.h"

#include "dwarfgen/base/basics.h"
#include "tools/commands/report/deopts.h"
#include "tools/support/terms.h"
#include "tools/support/text.h"

#include <inttypes.h>

/* The JSON format has them all. */
enum { SHOWN_CALLER_STACKS = 3, SHOWN_CALLER_FRAMES = 8 };

static void print_frames(const struct report *report, struct frame_list stack, size_t most,
			 const char *first_relation)
{
	for (size_t i = 0; i < min_u64(stack.depth, most); i++) {
		const struct report_frame *frame = &stack.frames[i];

		if (i)
			printf("%9s%s", "", frame[-1].is_inlined ? "inlined in " : "called from ");
		else
			fputs(first_relation, stdout);
		print_function(report_function(report, frame->function), frame->line,
			       frame->column);
		putchar('\n');
	}
	if (stack.depth > most)
		printf("%9s(%zu more frame%s)\n", "", stack.depth - most,
		       plural(stack.depth - most));
}

static void print_site(const struct report *report, const struct deopt_site *site)
{
	size_t count = site->callers.count;

	printf("%6" PRIu64 "x  ", site->count);
	if (site->kind != JITREG_DEOPT_UNSPECIFIED)
		printf("%s ", deopt_kind_term(site->kind));
	print_frames(report, site->stack, SIZE_MAX, "in ");
	for (size_t i = 0; i < min_u64(count, SHOWN_CALLER_STACKS); i++) {
		printf("%9s", "");
		if (site->callers.items[i]->count != site->count)
			printf("%" PRIu64 "x ", site->callers.items[i]->count);
		print_frames(report, site->callers.items[i]->stack, SHOWN_CALLER_FRAMES,
			     "called from ");
	}
	if (count > SHOWN_CALLER_STACKS)
		printf("%9s(%zu more stack%s of callers)\n", "", count - SHOWN_CALLER_STACKS,
		       plural(count - SHOWN_CALLER_STACKS));
}

/* It takes the first of the sites that have one reason, and sums up the loops among them. */
static void print_reason(struct deopt_site *const *sites)
{
	uint64_t loops = 0, in_loops = 0;

	printf("%" PRIu64 "x ", sites[0]->reason_count);
	print_text(stdout, sites[0]->reason);
	putchar('\n');
	for (size_t i = 0; sites[i] && sites[i]->reason == sites[0]->reason; i++) {
		loops += is_deopt_loop(sites[i]);
		in_loops += is_deopt_loop(sites[i]) ? sites[i]->count : 0;
	}
	if (loops)
		printf("%6" PRIu64 "x  in %s above\n", in_loops,
		       loops == 1 ? "a loop" : "the loops");
}

static void print_loop(const struct report *report, const struct deopt_site *site)
{
	printf("DEOPT LOOP: %" PRIu64 " times at one place, in %" PRIu64 " compilation%s: ",
	       site->count, site->compilations, plural(site->compilations));
	print_text(stdout, site->reason);
	putchar('\n');
	print_site(report, site);
}

void print_deopts(struct report *report, size_t max_sites)
{
	struct deopt_site **sites = report_sorted_deopts(report);
	size_t count = intern_count(&report->deopt_sites), shown = min_u64(count, max_sites);

	if (count)
		puts("\nDeopts");
	else if (report->log)
		printf("\nNo deopts. %s.\n", report->log->deopts_advice);
	else
		puts("\nNo deopts.");
	for (size_t i = 0; i < count; i++)
		if (is_deopt_loop(sites[i]))
			print_loop(report, sites[i]);
	for (size_t i = 0; i < shown; i++) {
		if (!i || sites[i]->reason != sites[i - 1]->reason)
			print_reason(sites + i);
		if (!is_deopt_loop(sites[i]))
			print_site(report, sites[i]);
	}
	if (shown < count)
		printf("(%zu more place%s; --deopts shows them)\n", count - shown,
		       plural(count - shown));
	free(sites);
}
