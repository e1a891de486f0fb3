#include "tools/code/complete.h"

#include "runtimes/support/parse.h"
#include "tools/native/symbols.h"
#include "tools/target/address-space.h"

#include <fnmatch.h>
#include <sys/stat.h>

bool process_has_code_of(const struct address_space *space, const struct code_map *map)
{
	struct mapped_code **list = code_map_list(map);
	bool has_generated = false, has_mapped = false;

	for (struct mapped_code **code = list; *code && !has_mapped; code++) {
		/* Embedded code is at the same address in each run of a program that is no PIE. */
		if ((*code)->about.is_embedded || (*code)->about.copy_distance)
			continue;
		has_generated = true;
		has_mapped = address_space_mapping(space, (*code)->range.start);
	}
	free(list);
	return has_mapped || !has_generated;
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

static bool has_file_like(const struct mapping *mapping, const char *pattern)
{
	return pattern && mapping->path && fnmatch(pattern, basename(mapping->path), 0) == 0;
}

static void keep_if_mapped(struct code_map *map, struct mapped_code *code)
{
	const struct mapping *mapping = address_space_mapping(map->space, code->range.start);
	/* A perf map may list bytecode too. Other code may be writable just for now. */
	bool may_be_data = code->about.code.kind == JITREG_KIND_INTERPRETER;

	if (!mapping || (may_be_data && !mapping->executable))
		code_map_remove(map, code);
	else if (code->about.is_embedded)
		code->about.is_embedded = is_in_module(map->space, mapping);
}

static void add_symbols_in(struct code_map *map, const struct mapping *mapping,
			   const struct unlisted_code *unlisted)
{
	struct stat core = {0};
	struct native_function function;

	if (map->space->is_core)
		fstat(map->space->fd, &core);

	uint64_t size = mapping->end - mapping->start;
	char *path = address_space_path(map->space, mapping->path);
	struct native_identity identity = {path, .time = core.st_mtime,
					   .mapped_size = mapping->file_offset + size};
	struct native_symbols *symbols = native_symbols_create(&identity, NULL);

	for (size_t i = 0; native_symbols_next(symbols, &i, &function);) {
		const char *name = after_prefix(function.name, unlisted->symbol_prefix);
		uint64_t offset = function.offset - mapping->file_offset;
		struct runtime_code code = code_named(mapping->start + offset, function.size, name);

		if (name && *name && offset < size) {
			unlisted->describe_embedded(&code);
			code_map_fill(map, &code);
		}
	}
	native_symbols_destroy(symbols);
	free(path);
}

static void add_embedded_code(struct code_map *map, const struct unlisted_code *unlisted)
{
	const struct address_space *space = map->space;

	for (size_t i = 0, count = map->count; i < space->mappings.count && map->count == count;
	     i++) {
		const struct mapping *mapping = &space->mappings.items[i];

		if (mapping->executable && has_file_like(mapping, unlisted->embedding_files) &&
		    is_in_module(space, mapping))
			add_symbols_in(map, mapping, unlisted);
	}
}

static void add_copies_at(struct code_map *map, struct mapped_code **list, uint64_t distance)
{
	for (; *list; list++) {
		struct runtime_code copy = (*list)->about;

		if (!copy.is_embedded)
			continue;
		copy.code.start = (const void *)(uintptr_t)(code_start(&copy) + distance);
		copy.code.eh_frame_address += distance;
		copy.is_embedded = false;
		code_map_fill(map, &copy);
	}
}

/* A runtime may map its embedded code again, near the generated code that calls it. */
static void add_mapped_copies(struct code_map *map)
{
	const struct address_space *space = map->space;
	struct mapped_code **list = code_map_list(map), **first = list;

	while (*first && !(*first)->about.is_embedded)
		first++;

	uint64_t address = *first ? (*first)->range.start : 0;
	const struct mapping *original = *first ? address_space_mapping(space, address) : NULL;

	for (size_t i = 0; original && i < space->mappings.count; i++) {
		const struct mapping *copy = &space->mappings.items[i];
		uint64_t offset =
			original->file_offset + (address - original->start) - copy->file_offset;

		if (copy->executable && have_same_file(copy, original) &&
		    !is_in_module(space, copy) && offset < copy->end - copy->start)
			add_copies_at(map, first, copy->start + offset - address);
	}
	free(list);
}

static void borrow_bytes(const struct code_map *map, struct runtime_code *copy)
{
	const struct mapped_code *original =
		code_map_starting_at(map, code_start(copy) - copy->copy_distance);

	if (original && original->range.size == copy->code.size && !copy->code.bytes)
		copy->code.bytes = copy_array(original->about.code.bytes, copy->code.size, 1);
}

/* Debuggers look up the byte before a return address, which for such code is padding. */
static void add_return_point(struct code_map *map, const struct runtime_code *code)
{
	struct runtime_code point = code_named(code_start(code) - 1, 1, code->code.name);

	point.code.kind = code->code.kind;
	point.entry = ENTRY_JUMP;
	point.chain = code->chain;
	point.is_embedded = code->is_embedded;
	code_map_fill(map, &point);
}

static void add_unlisted_range(struct code_map *map, const struct runtime_code *model,
			       uint64_t start, uint64_t end)
{
	for (struct runtime_code code = *model; start < end; start += code.code.size) {
		code.code.start = (const void *)(uintptr_t)start;
		code.code.size = min_u64(end - start, LIMIT_CODE_SIZE);
		code_map_fill(map, &code);
	}
}

/* Where it has no rule, a debugger makes up callers from the words on the stack. */
static void add_unlisted_code(struct code_map *map, const struct unlisted_code *unlisted)
{
	const uint64_t most_size = (uint64_t)LIMIT_CODE_SIZE * 4;
	struct mapped_code **list = code_map_list(map), **next = list;

	for (size_t i = 0; i < map->space->mappings.count; i++) {
		const struct mapping *mapping = &map->space->mappings.items[i];
		bool is_precompiled = has_file_like(mapping, unlisted->precompiled_files);
		uint64_t at = mapping->start;

		while (*next && code_end(&(*next)->about) <= at)
			next++;
		if (!mapping->executable || mapping->end - at > most_size ||
		    !(is_precompiled || (*next && (*next)->range.start < mapping->end &&
					 (*next)->about.unlisted == unlisted)))
			continue;

		char *name = is_precompiled ? format_string("[%s]", basename(mapping->path))
					    : copy_string("(unlisted code)");
		struct runtime_code model = {{.name = name, .kind = JITREG_KIND_STUB},
					     .entry = ENTRY_JUMP,
					     .chain = unlisted->chain};

		for (struct mapped_code **in = next; *in && (*in)->range.start < mapping->end;
		     in++) {
			add_unlisted_range(map, &model, at, (*in)->range.start);
			at = code_end(&(*in)->about);
		}
		add_unlisted_range(map, &model, at, mapping->end);
		free(name);
	}
	free(list);
}

static void complete_from_process(struct code_map *map)
{
	const struct unlisted_code *unlisted = NULL;
	struct mapped_code **list = code_map_list(map);
	bool has_embedded = false;

	for (struct mapped_code **code = list; *code; code++) {
		unlisted = (*code)->about.unlisted ?: unlisted;
		has_embedded |= (*code)->about.is_embedded;
		keep_if_mapped(map, *code);
	}
	free(list);
	if (unlisted && !has_embedded)
		add_embedded_code(map, unlisted);
	add_mapped_copies(map);
	if (unlisted && unlisted->lies_between)
		add_unlisted_code(map, unlisted);
}

void code_map_complete(struct code_map *map)
{
	if (map->space)
		complete_from_process(map);

	struct mapped_code **list = code_map_list(map);

	for (struct mapped_code **code = list; *code; code++) {
		if ((*code)->about.copy_distance)
			borrow_bytes(map, &(*code)->about);
		if ((*code)->about.is_returned_to)
			add_return_point(map, &(*code)->about);
	}
	free(list);
}
