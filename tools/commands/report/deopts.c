#include "tools/commands/report/deopts.h"

#include "tools/commands/report/code.h"

#include <string.h>

enum { USUAL_LEARNING_COUNT = 2 };

/* The key of a site is its reason's number, its kind and its frames; that of callers is the site's
 * number and their frames. */
enum { SITE_HEAD_WORDS = 2, CALLERS_HEAD_WORDS = 1 };

void report_deopts_init(struct report *report)
{
	report->deopt_sites.value_size = sizeof(struct deopt_site);
	report->deopt_callers.value_size = sizeof(struct deopt_callers);
}

void report_deopts_deinit(struct report *report)
{
	for (uint32_t i = 0; i < intern_count(&report->deopt_sites); i++)
		free(((struct deopt_site *)intern_value(&report->deopt_sites, i))->callers.items);
	intern_deinit(&report->deopt_sites);
	intern_deinit(&report->deopt_callers);
}

static void push_frame(struct report *report, struct report_frame frame)
{
	ARRAY_APPEND(&report->words, &frame, sizeof frame / sizeof(uint32_t));
}

static struct report_frame frame_of(struct location at, bool is_inlined)
{
	return (struct report_frame){at.function, at.line, at.column, is_inlined};
}

static void push_frames(struct report *report, const struct location *innermost)
{
	struct location at = *innermost;

	do
		push_frame(report, frame_of(at, at.inlined));
	while (location_step_out(report, &at));
}

/* Adds the key in report->words, and returns its number and its frames. */
static uint32_t intern_frames(struct report *report, struct intern_table *table, size_t head_words,
			      struct frame_list *list)
{
	uint32_t number =
		intern(table, report->words.items, report->words.count * sizeof(uint32_t));

	list->frames = (const void *)((const uint32_t *)intern_key(table, number) + head_words);
	list->depth = (report->words.count - head_words) * sizeof(uint32_t) / sizeof *list->frames;
	return number;
}

static bool has_place_of(const struct mapped_code *code, const struct jitreg_deopt *point)
{
	return code && point && point->inlined <= code->about.code.inline_count;
}

static size_t depth_of(const struct mapped_code *code, uint32_t inlined)
{
	struct jitreg_position at = {.inlined = inlined};
	size_t depth = 1;

	while (mapped_code_step_out(code, &at))
		depth++;
	return depth;
}

/* The places are the event's own. The code, if it is known, names the functions. */
static void push_places(struct report *report, struct mapped_code *code,
			const struct taken_deopt *deopt)
{
	bool has_names = has_place_of(code, deopt->point) &&
			 depth_of(code, deopt->point->inlined) == deopt->place_count;
	struct jitreg_position at = {.inlined = has_names ? deopt->point->inlined : 0};

	for (size_t i = 0; i < deopt->place_count; i++) {
		const struct source_place *place = &deopt->places[i];
		struct report_frame frame = {0, place->line, place->column,
					     i + 1 < deopt->place_count};

		if (has_names || (code && !frame.is_inlined))
			frame = frame_of(locate_position(report, code,
							 (struct jitreg_position){0, place->line,
										  place->column,
										  at.inlined}),
					 frame.is_inlined);
		else if (place->file)
			frame.function = report_intern_function(
				report, (struct report_function){"(unknown)", place->file,
								 .origin = ORIGIN_JIT});
		push_frame(report, frame);
		if (has_names)
			mapped_code_step_out(code, &at);
	}
}

static struct location locate_point(struct report *report, struct mapped_code *code,
				    const struct jitreg_deopt *point)
{
	struct jitreg_position at = {0};

	if (has_place_of(code, point))
		at = (struct jitreg_position){0, point->line, point->column, point->inlined};
	return code ? locate_position(report, code, at)
		    : (struct location){.function = UNKNOWN_FUNCTION};
}

static struct deopt_site *find_site(struct report *report, struct mapped_code *code,
				    const struct taken_deopt *deopt)
{
	const struct jitreg_deopt *point =
		deopt->point || !code ? deopt->point : mapped_code_deopt(code, deopt->id);
	const char *reason = point && point->reason ? point->reason : "(no reason given)";
	uint32_t reason_number = intern(&report->strings, reason, strlen(reason));
	uint32_t kind = point && point->kind <= JITREG_DEOPT_LAZY ? point->kind : 0;
	struct location at = locate_point(report, code, point);
	struct frame_list stack;

	report->words.count = 0;
	ARRAY_PUSH(&report->words, reason_number);
	ARRAY_PUSH(&report->words, kind);
	if (deopt->place_count && deopt->places->line)
		push_places(report, code, deopt);
	else
		push_frames(report, &at);

	uint32_t number = intern_frames(report, &report->deopt_sites, SITE_HEAD_WORDS, &stack);
	struct deopt_site *site = intern_value(&report->deopt_sites, number);

	site->reason = intern_key(&report->strings, reason_number);
	site->kind = kind;
	site->number = number;
	site->stack = stack;
	return site;
}

static size_t first_caller(const struct taken_deopt *deopt, const struct mapped_code *code)
{
	/* A call may be the code's last instruction, and a trap its first. */
	for (size_t i = 0; code && i < deopt->pc_count; i++)
		if (deopt->pcs[i] - code->range.start <= code->range.size)
			return i + 1;
	return 0;
}

static void count_callers(struct report *report, struct deopt_site *site, const uint64_t *pcs,
			  size_t count, uint64_t deopt_count)
{
	struct frame_list stack;

	report->words.count = 0;
	ARRAY_PUSH(&report->words, site->number);
	for (size_t i = 0; i < count; i++)
		push_frames(report, locate_caller(report, pcs[i], CALLERS_RETURN_ADDRESSES));

	uint32_t number = intern_frames(report, &report->deopt_callers, CALLERS_HEAD_WORDS, &stack);
	struct deopt_callers *callers = intern_value(&report->deopt_callers, number);

	callers->stack = stack;
	if (!callers->count)
		ARRAY_PUSH(&site->callers, callers);
	callers->count += deopt_count;
}

void report_count_deopt(struct report *report, const struct taken_deopt *deopt)
{
	if (report->options.has_thread &&
	    (deopt->thread ?: report->nameless_thread) != report->options.thread)
		return;

	struct mapped_code *code = code_map_starting_at(&report->process->code, deopt->code_start);
	struct deopt_site *site = find_site(report, code, deopt);
	/* With no record of the code, its address is what tells compilations apart. */
	uint64_t compilation = code ? code->serial : deopt->place_count ? deopt->code_start : 0;
	uint64_t count = deopt->count ?: 1;
	size_t first = first_caller(deopt, code);

	site->count += count;
	site->learning_count = deopt->learning_count ?: USUAL_LEARNING_COUNT;
	if (compilation && compilation != site->last_compilation) {
		site->last_compilation = compilation;
		site->compilations++;
	}
	if (first < deopt->pc_count)
		count_callers(report, site, deopt->pcs + first, deopt->pc_count - first, count);
}

bool is_deopt_loop(const struct deopt_site *site)
{
	/* When code is thrown away, each of its live frames bails out lazily: that is no loop. */
	if (site->kind == JITREG_DEOPT_LAZY)
		return site->compilations > site->learning_count;
	return site->compilations && site->count > site->learning_count;
}

static int compare_sites(const void *left, const void *right)
{
	const struct deopt_site *a = *(struct deopt_site *const *)left;
	const struct deopt_site *b = *(struct deopt_site *const *)right;

	if (a->reason_count != b->reason_count)
		return COMPARE(b->reason_count, a->reason_count);
	if (a->reason != b->reason)
		return strcmp(a->reason, b->reason);
	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->number, b->number);
}

static int compare_callers(const void *left, const void *right)
{
	const struct deopt_callers *a = *(struct deopt_callers *const *)left;
	const struct deopt_callers *b = *(struct deopt_callers *const *)right;

	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	if (a->stack.depth != b->stack.depth)
		return COMPARE(a->stack.depth, b->stack.depth);
	return memcmp(a->stack.frames, b->stack.frames, a->stack.depth * sizeof *a->stack.frames);
}

static uint64_t *count_of_reason(struct intern_table *counts, const struct deopt_site *site)
{
	return intern_value_of(counts, &site->reason, sizeof site->reason);
}

struct deopt_site **report_sorted_deopts(struct report *report)
{
	uint32_t count = intern_count(&report->deopt_sites);
	struct deopt_site **sites = allocate(count + 1, sizeof(struct deopt_site *));
	struct intern_table counts = {.value_size = sizeof(uint64_t)};

	for (uint32_t i = 0; i < count; i++) {
		sites[i] = intern_value(&report->deopt_sites, i);
		*count_of_reason(&counts, sites[i]) += sites[i]->count;
		ARRAY_SORT(&sites[i]->callers, compare_callers);
	}
	for (uint32_t i = 0; i < count; i++)
		sites[i]->reason_count = *count_of_reason(&counts, sites[i]);
	intern_deinit(&counts);
	qsort(sites, count, sizeof(struct deopt_site *), compare_sites);
	return sites;
}

static void note_deopt(const struct deopt_site **noted, const struct deopt_site *site)
{
	if (!*noted || (*noted)->count < site->count)
		*noted = site;
}

const struct deopt_site **report_deopts_by_function(struct report *report)
{
	struct deopt_site **sites = report_sorted_deopts(report);
	const struct deopt_site **deopts =
		allocate(intern_count(&report->functions), sizeof(struct deopt_site *));

	for (struct deopt_site **site = sites; *site; site++) {
		struct frame_list stack = (*site)->stack;

		note_deopt(&deopts[stack.frames[0].function], *site);
		note_deopt(&deopts[stack.frames[stack.depth - 1].function], *site);
	}
	deopts[UNKNOWN_FUNCTION] = NULL;
	free(sites);
	return deopts;
}
