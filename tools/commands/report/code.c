#include "tools/commands/report/code.h"

#include "dwarfgen/base/hash.h"
#include "dwarfgen/image/description.h"
#include "tools/code/positions.h"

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
	range_tree_deinit(&report->code, free_code);
	free(report->cache);
}

const struct report_code *report_code_starting_at(const struct report *report, uint64_t start)
{
	return range_tree_starting_at(&report->code, start);
}

void report_remove_code(struct report *report, uint64_t start, uint64_t size)
{
	for (struct report_code *code;
	     size && (code = range_tree_find(&report->code, start, size));) {
		range_tree_remove(&report->code, &code->range);
		free_code(code);
	}
	report->generation++;
}

static void place_code(struct report *report, struct report_code *code)
{
	report_remove_code(report, code->range.start, code->range.size);
	range_tree_insert(&report->code, &code->range);
}

void report_move_code(struct report *report, uint64_t from, uint64_t to)
{
	struct report_code *code = range_tree_starting_at(&report->code, from);

	if (!code)
		return;
	range_tree_remove(&report->code, &code->range);
	code->range.start = to;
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
		.range = {(uintptr_t)code->start, code->size},
		.serial = ++report->code_count,
		.kind = code->kind,
		.call_count = code->inline_count + 1,
		.position_count = code->position_count,
		.deopt_count = code->deopt_count,
		.calls = copy_calls(report, code, columns),
		.positions =
			copy_array(code->positions, code->position_count, sizeof *code->positions),
		.deopts = copy_array(code->deopts, code->deopt_count, sizeof *code->deopts),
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
	struct jitreg_position at = position_at(code->positions, code->position_count, offset);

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
		library = format_library(found.path);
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
		&report->cache[address * HASH_MULTIPLIER >> (64 - CACHE_BITS)];

	if (cached->address == address && cached->generation == report->generation &&
	    cached->may_follow_call == may_follow_call)
		return &cached->location;

	const struct report_code *code = range_tree_find(&report->code, address, 1);

	*cached = (struct cached_location){address, report->generation, may_follow_call, {0}};
	if (code) {
		/* An interpreter's frame holds the call's own bytecode, not the one after it. */
		bool follows_call = may_follow_call && address > code->range.start &&
				    code->kind != JITREG_KIND_INTERPRETER;

		cached->location = locate_in_code(code, address - code->range.start - follows_call);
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
