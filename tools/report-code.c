#include "tools/report-code.h"

#include "dwarfgen/description.h"

#include <search.h>

enum { CACHE_BITS = 14 };

struct cached_location {
	uint64_t address, generation;
	bool may_follow_call;
	struct location location;
};

static void free_code(void *memory)
{
	struct report_code *code = memory;

	free(code->calls);
	free(code->positions);
	free(code->deopts);
	free(code);
}

void report_code_init(struct report *report)
{
	report->cache = allocate(1 << CACHE_BITS, sizeof *report->cache);
	report->generation = 1;
	native_map_init(&report->native, report->options.debug_folder);
}

void report_code_deinit(struct report *report)
{
	native_map_deinit(&report->native);
	tdestroy(report->code, free_code);
	free(report->cache);
}

/* The tree's ranges never overlap, so a range is equal to any that it touches. */
static int compare_ranges(const void *left, const void *right)
{
	const struct report_code *a = left, *b = right;

	if (a->start < b->start)
		return b->start - a->start < a->size ? 0 : -1;
	return a->start - b->start < b->size ? 0 : 1;
}

static struct report_code *find_overlap(const struct report *report, uint64_t start, uint64_t size)
{
	struct report_code range = {.start = start, .size = size};
	struct report_code **found = tfind(&range, &report->code, compare_ranges);

	return found ? *found : NULL;
}

const struct report_code *report_code_starting_at(const struct report *report, uint64_t start)
{
	const struct report_code *code = find_overlap(report, start, 1);

	return code && code->start == start ? code : NULL;
}

void report_remove_code(struct report *report, uint64_t start, uint64_t size)
{
	for (struct report_code *code; size && (code = find_overlap(report, start, size));) {
		tdelete(code, &report->code, compare_ranges);
		free_code(code);
	}
	report->generation++;
}

static void place_code(struct report *report, struct report_code *code)
{
	report_remove_code(report, code->start, code->size);
	if (!tsearch(code, &report->code, compare_ranges))
		out_of_memory();
}

void report_move_code(struct report *report, uint64_t from, uint64_t to)
{
	struct report_code *code = find_overlap(report, from, 1);

	if (!code || code->start != from)
		return;
	tdelete(code, &report->code, compare_ranges);
	code->start = to;
	place_code(report, code);
}

static int compare_deopts(const void *left, const void *right)
{
	const struct jitreg_deopt *a = left, *b = right;

	return COMPARE(a->id, b->id);
}

const struct jitreg_deopt *report_code_deopt(const struct report_code *code, uint32_t id)
{
	if (!code->deopt_count)
		return NULL;
	return bsearch(&(struct jitreg_deopt){.id = id}, code->deopts, code->deopt_count,
		       sizeof *code->deopts, compare_deopts);
}

static void *copy_items(const void *items, size_t count, size_t size)
{
	return count ? memcpy(allocate(count, size), items, count * size) : NULL;
}

static struct code_call *copy_calls(struct report *report, const struct jitreg_code *code,
				    const uint32_t *columns)
{
	const struct jitreg_inline own = {
		.name = code->name, .file = code->file, .line = code->line};
	struct code_call *calls = allocate(code->inline_count + 1, sizeof *calls);

	for (size_t id = 0; id <= code->inline_count; id++) {
		const struct jitreg_inline *call = id ? &code->inlines[id - 1] : &own;
		struct report_function function = {call->name, call->file, call->line,
						   columns ? columns[id] : 0, ORIGIN_JIT};

		calls[id] = (struct code_call){report_intern_function(report, function),
					       call->parent, call->call_line, call->call_column};
	}
	return calls;
}

int report_add_code(struct report *report, const struct jitreg_code *code, const uint32_t *columns,
		    struct problem *problem)
{
	struct jitreg_code used = *code;

	used.step_count = used.variable_count = 0;

	int result = description_check(HOST_ARCHITECTURE, &used, problem);

	if (result)
		return result;

	struct report_code *copy = allocate(1, sizeof *copy);

	*copy = (struct report_code){
		.start = (uintptr_t)code->start,
		.size = code->size,
		.serial = ++report->code_count,
		.kind = code->kind,
		.call_count = code->inline_count + 1,
		.position_count = code->position_count,
		.deopt_count = code->deopt_count,
		.calls = copy_calls(report, code, columns),
		.positions =
			copy_items(code->positions, code->position_count, sizeof *code->positions),
		.deopts = copy_items(code->deopts, code->deopt_count, sizeof *code->deopts),
	};
	for (size_t i = 0; i < copy->deopt_count; i++)
		copy->deopts[i].reason = intern_string(&report->strings, copy->deopts[i].reason);
	if (copy->deopt_count)
		qsort(copy->deopts, copy->deopt_count, sizeof *copy->deopts, compare_deopts);
	place_code(report, copy);
	return 0;
}

void report_add_mapping(struct report *report, const struct report_mapping *mapping)
{
	native_map_add(&report->native, mapping);
	report->generation++;
}

static struct location locate_in_code(const struct report_code *code, uint64_t offset)
{
	size_t low = 0, high = code->position_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (code->positions[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}

	struct jitreg_position at = low ? code->positions[low - 1] : (struct jitreg_position){0};

	return (struct location){code,	  at.inlined, code->calls[at.inlined].function,
				 at.line, at.column,  code->kind};
}

static struct location locate_native(struct report *report, uint64_t address)
{
	struct native_name found = native_map_find(&report->native, address);

	if (!found.path)
		return (struct location){.function = UNKNOWN_FUNCTION, .kind = TICK_UNKNOWN};

	struct report_function function = {found.symbol, found.path, .origin = ORIGIN_SYMBOL};
	char *library = NULL;

	if (!found.symbol) {
		library = format_string(*found.path == '[' ? "%s" : "[%s]", basename(found.path));
		function.name = library;
		function.origin = ORIGIN_LIBRARY;
	}

	uint32_t number = report_intern_function(report, function);

	free(library);
	return (struct location){.function = number, .kind = TICK_NATIVE};
}

static const struct location *locate(struct report *report, uint64_t address, bool may_follow_call)
{
	struct cached_location *cached =
		&report->cache[address * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];

	if (cached->address == address && cached->generation == report->generation &&
	    cached->may_follow_call == may_follow_call)
		return &cached->location;

	const struct report_code *code = find_overlap(report, address, 1);

	*cached = (struct cached_location){address, report->generation, may_follow_call, {0}};
	if (code) {
		/* An interpreter's frame holds the call's own bytecode, not the one after it. */
		bool follows_call = may_follow_call && address > code->start &&
				    code->kind != JITREG_KIND_INTERPRETER;

		cached->location = locate_in_code(code, address - code->start - follows_call);
	} else {
		cached->location = locate_native(report, address);
	}
	return &cached->location;
}

const struct location *locate_instruction(struct report *report, uint64_t address)
{
	return locate(report, address, false);
}

const struct location *locate_caller(struct report *report, uint64_t address,
				     enum report_callers callers)
{
	return callers == REPORT_RETURN_ADDRESSES ? locate(report, address - 1, false)
						  : locate(report, address, true);
}
