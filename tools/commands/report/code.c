#include "tools/commands/report/code.h"

#include "dwarfgen/base/hash.h"

enum { CACHE_BITS = 14 };

struct cached_location {
	uint64_t address, generation;
	bool may_follow_call;
	struct location location;
};

void report_code_init(struct report *report)
{
	report->cache = allocate(1 << CACHE_BITS, sizeof *report->cache);
	native_map_init(&report->native, report->options.debug_folder);
}

void report_code_deinit(struct report *report)
{
	native_map_deinit(&report->native);
	code_map_deinit(&report->code);
	free(report->cache);
}

static uint32_t *number_functions(struct report *report, const struct mapped_code *code)
{
	const struct runtime_code *about = &code->about;
	uint32_t *numbers = allocate(about->code.inline_count + 1, sizeof *numbers);

	for (uint32_t id = 0; id <= about->code.inline_count; id++) {
		struct jitreg_inline function = mapped_code_function(code, id);

		numbers[id] = report_intern_function(
			report, (struct report_function){
					function.name, function.file, function.line,
					about->columns ? about->columns[id] : 0, ORIGIN_JIT});
	}
	return numbers;
}

void report_follow_code(struct report *report, const struct event *event)
{
	struct mapped_code *code = code_map_apply(&report->code, event);

	if (code && !code->attachment)
		code->attachment = number_functions(report, code);
	if (event->kind == EVENT_MAPPING) {
		native_map_add(&report->native, event->mapping);
		report->mapping_count++;
	}
}

static struct location locate_in_code(const struct mapped_code *code, uint64_t address)
{
	struct jitreg_position at = mapped_code_position(code, address);

	return (struct location){code,	  at.inlined, function_in_code(code, at.inlined),
				 at.line, at.column,  code->about.code.kind};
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
	uint64_t generation = 1 + report->code.generation + report->mapping_count;

	if (cached->address == address && cached->generation == generation &&
	    cached->may_follow_call == may_follow_call)
		return &cached->location;

	const struct mapped_code *code = code_map_find(&report->code, address);

	*cached = (struct cached_location){address, generation, may_follow_call, {0}};
	if (code) {
		/* An interpreter's frame holds the call's own bytecode, not the one after it. */
		bool follows_call = may_follow_call && address > code->range.start &&
				    code->about.code.kind != JITREG_KIND_INTERPRETER;

		cached->location = locate_in_code(code, address - follows_call);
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
				     enum caller_addresses callers)
{
	return callers == CALLERS_RETURN_ADDRESSES ? locate(report, address - 1, false)
						   : locate(report, address, true);
}
