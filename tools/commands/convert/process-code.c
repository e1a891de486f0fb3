#include "tools/commands/convert/process-code.h"

#include "runtimes/support/parse.h"
#include "tools/native/symbols.h"

#include <fnmatch.h>
#include <sys/stat.h>

static const struct mapping *executable_mapping(const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = address_space_mapping(space, address);

	return mapping && mapping->executable ? mapping : NULL;
}

bool process_has_code_of(const struct address_space *space, const struct code_history *history)
{
	bool has_generated_code = false;

	for (uint32_t i = 0; i < intern_count(&history->ranges); i++) {
		const struct range_history *range = intern_value(&history->ranges, i);

		/* Builtins are at the same address in each run of a program that is not a PIE. */
		if (!range->code || range->code->is_embedded)
			continue;
		if (address_space_mapping(space, code_start(range->code)))
			return true;
		has_generated_code = true;
	}
	return !has_generated_code;
}

static bool have_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->path && b->path && strcmp(a->path, b->path) == 0;
}

/* A program or a library is a run of mappings that opens with the start of its file. */
static bool is_in_module(const struct address_space *space, const struct mapping *mapping)
{
	while (mapping->file_offset && mapping > space->mappings.items &&
	       have_same_file(mapping, mapping - 1))
		mapping--;
	return mapping->path && !mapping->file_offset;
}

static void add_builtins_in(const struct mapping *mapping, const struct native_symbols *symbols,
			    struct code_join *join)
{
	struct native_function function;

	for (size_t i = 0; native_symbols_next(symbols, &i, &function);) {
		const char *name = after_prefix(function.name, "Builtins_");
		uint64_t offset = function.offset - mapping->file_offset;
		struct runtime_code builtin = {
			.code = {.start = (const void *)(uintptr_t)(mapping->start + offset),
				 .size = function.size,
				 .name = name,
				 .kind = JITREG_KIND_BUILTIN},
			.keeps_frame_pointer = true,
			.is_embedded = true,
		};

		if (name && *name && offset < mapping->end - mapping->start)
			code_join_add_derived(join, &builtin);
	}
}

void process_read_builtins(const struct address_space *space, struct code_join *join)
{
	struct stat core = {0};

	if (space->is_core)
		fstat(space->fd, &core);
	for (size_t i = 0, count = join->codes.count;
	     i < space->mappings.count && join->codes.count == count; i++) {
		const struct mapping *mapping = &space->mappings.items[i];

		if (!mapping->executable || !is_in_module(space, mapping) ||
		    fnmatch("*node*", basename(mapping->path), 0) != 0)
			continue;

		char *path = address_space_path(space, mapping->path);
		struct native_identity identity = {path, .time = core.st_mtime,
						   .mapped_size = mapping->file_offset +
								  mapping->end - mapping->start};
		struct native_symbols *symbols = native_symbols_create(&identity, NULL);

		add_builtins_in(mapping, symbols, join);
		native_symbols_destroy(symbols);
		free(path);
	}
}

static void find_copies(const struct address_space *space, const struct mapping *original,
			uint64_t address, struct code_join *join)
{
	uint64_t offset = original->file_offset + (address - original->start);

	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct mapping *copy = &space->mappings.items[i];

		if (copy->executable && have_same_file(copy, original) &&
		    !is_in_module(space, copy) &&
		    offset - copy->file_offset < copy->end - copy->start)
			code_join_note_builtins(join, copy->start + (offset - copy->file_offset) -
							      address);
	}
}

void process_find_builtins(const struct address_space *space, struct code_join *join)
{
	for (size_t i = 0; i < join->codes.count; i++) {
		const struct runtime_code *code = join->codes.items[i].code;
		const struct mapping *mapping =
			code->is_embedded ? executable_mapping(space, code_start(code)) : NULL;

		if (mapping) {
			find_copies(space, mapping, code_start(code), join);
			return;
		}
	}
}

void process_complete_code(const struct address_space *space, struct code_join *join)
{
	for (size_t i = 0; i < join->codes.count; i++) {
		struct joined_code *joined = &join->codes.items[i];
		struct runtime_code *code = joined->code;
		const struct mapping *mapping = address_space_mapping(space, joined->start);
		/* V8's perf map lists bytecode too. Other code may be writable just for now. */
		bool may_be_data = code->code.kind == JITREG_KIND_INTERPRETER;

		if (!mapping || (may_be_data && !mapping->executable)) {
			kept_code_destroy(code);
			joined->code = NULL;
			continue;
		}
		code->is_embedded &= is_in_module(space, mapping);
		if (!code->code.bytes && !code->code.eh_frame)
			code->code.bytes =
				address_space_copy(space, joined->start, code->code.size);
	}
}
