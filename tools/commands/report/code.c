#include "tools/commands/report/code.h"

#include "dwarfgen/base/hash.h"
#include "tools/native/demangle.h"

enum { CACHE_BITS = 14 };

struct cached_location {
	uint64_t address, epoch;
	bool may_follow_call;
	struct location location;
};

/* Code that has been sampled has one of these for each inlining id. */
struct code_function {
	bool is_known;
	uint32_t number;
	const struct source_map *map; /* NULL unless its positions are to be mapped. */
	const char *source;	      /* The file that they are then in. */
};

static void enter_process(struct report *report, uint32_t id)
{
	report->process = intern_value_of(&report->processes, &id, sizeof id);
	report->process->epoch = report->process->epoch ?: ++report->last_epoch;
}

static void end_process(struct report *report, struct report_process *process)
{
	native_map_deinit(&process->native);
	code_map_deinit(&process->code);
	*process = (struct report_process){.epoch = ++report->last_epoch};
}

static void end_processes(struct report *report)
{
	for (uint32_t i = 0; i < intern_count(&report->processes); i++)
		end_process(report, intern_value(&report->processes, i));
	source_maps_deinit(&report->source_maps);
}

void report_code_init(struct report *report)
{
	report->cache = allocate(1 << CACHE_BITS, sizeof *report->cache);
	report->processes.value_size = sizeof(struct report_process);
	native_files_init(&report->native_files, report->options.debug_folder);
	enter_process(report, 0);
}

void report_code_forget(struct report *report)
{
	end_processes(report);
	report->source_maps = (struct source_maps){0};
	enter_process(report, 0);
}

void report_code_deinit(struct report *report)
{
	end_processes(report);
	intern_deinit(&report->processes);
	native_files_deinit(&report->native_files);
	free(report->cache);
}

void report_follow_code(struct report *report, const struct event *event)
{
	struct report_process *process = report->process;

	if (event->kind == EVENT_PROCESS) {
		enter_process(report, event->process);
		return;
	}
	if (event->kind == EVENT_PROCESS_END)
		end_process(report, process);
	if (event->kind == EVENT_MAPPING)
		native_map_add(&process->native, &report->native_files, event->mapping);
	code_map_apply(&process->code, event);
	process->epoch = ++report->last_epoch;
}

static struct code_function number_function(struct report *report, const struct mapped_code *code,
					    uint32_t id)
{
	struct jitreg_inline function = mapped_code_function(code, id);
	struct source_place declared = {function.file, function.line,
					code->about.columns ? code->about.columns[id] : 0};
	struct source_place unused = {0};
	const struct source_map *map =
		report->options.maps_sources && function.file
			? source_maps_find(&report->source_maps, function.file, NULL, 0)
			: NULL;
	char *demangled = demangle(function.name);

	if (map && !source_map_call(map, &function.name, &declared, &unused))
		map = NULL;

	uint32_t number = report_intern_function(
		report, (struct report_function){demangled ?: function.name, declared.file,
						 declared.line, declared.column, ORIGIN_JIT});

	free(demangled);
	return (struct code_function){true, number, map, declared.file};
}

static const struct code_function *function_in_code(struct report *report, struct mapped_code *code,
						    uint32_t id)
{
	if (!code->attachment)
		code->attachment =
			allocate(code->about.code.inline_count + 1, sizeof(struct code_function));

	struct code_function *function = (struct code_function *)code->attachment + id;

	if (!function->is_known)
		*function = number_function(report, code, id);
	return function;
}

struct location locate_position(struct report *report, struct mapped_code *code,
				struct jitreg_position at)
{
	const struct jitreg_code *own = &code->about.code;
	uint32_t id = mapped_code_call(code, at.inlined);
	/* Lines are in the file of their function, so a block from another file counts as one. */
	const struct code_function *function = function_in_code(report, code, at.inlined);
	struct source_place place = {NULL, at.line, at.line ? at.column : 0};

	if (function->map &&
	    (!source_map_place(function->map, &place) || place.file != function->source))
		place = (struct source_place){0};
	return (struct location){code, id, function->number, place.line, place.column, own->kind};
}

static struct location locate_native(struct report *report, const char *symbol, const char *path)
{
	if (!path)
		return (struct location){.function = UNKNOWN_FUNCTION, .kind = TICK_UNKNOWN};

	char *library = symbol ? NULL : format_library(path);
	uint32_t number = report_intern_function(
		report,
		(struct report_function){symbol ?: library, path,
					 .origin = symbol ? ORIGIN_SYMBOL : ORIGIN_LIBRARY});

	free(library);
	return (struct location){.function = number, .kind = TICK_NATIVE};
}

struct location locate_call(struct report *report, const struct sampled_call *call)
{
	if (call->is_native || !call->name)
		return locate_native(report, call->name, call->is_native ? call->file : NULL);

	struct report_function function = {call->name, call->file, call->declared_line,
					   call->declared_column, ORIGIN_JIT};

	return (struct location){.function = report_intern_function(report, function),
				 .line = call->line,
				 .column = call->column,
				 .kind = call->kind};
}

static const struct location *locate(struct report *report, uint64_t address, bool may_follow_call)
{
	struct cached_location *cached =
		&report->cache[address * HASH_MULTIPLIER >> (64 - CACHE_BITS)];
	uint64_t epoch = report->process->epoch;

	if (cached->address == address && cached->epoch == epoch &&
	    cached->may_follow_call == may_follow_call)
		return &cached->location;

	struct mapped_code *code = code_map_find(&report->process->code, address);

	*cached = (struct cached_location){address, epoch, may_follow_call, {0}};
	if (code) {
		/* An interpreter's frame holds the call's own bytecode, not the one after it. */
		bool follows_call = may_follow_call && address > code->range.start &&
				    code->about.code.kind != JITREG_KIND_INTERPRETER;

		cached->location = locate_position(
			report, code, mapped_code_position(code, address - follows_call));
	} else {
		struct native_name found = native_map_find(&report->process->native, address);

		cached->location = locate_native(report, found.symbol, found.path);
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
