#include "tools/code/unlisted.h"

#include "runtimes/support/parse.h"
#include "tools/native/symbols.h"

#include <fnmatch.h>
#include <sys/stat.h>

bool have_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->path && b->path && strcmp(a->path, b->path) == 0;
}

bool is_in_module(const struct address_space *space, const struct mapping *mapping)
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

static void add_symbols_in(struct code_map *map, const struct mapping *mapping, const char *prefix,
			   void (*describe)(struct runtime_code *code))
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
		const char *name = after_prefix(function.name, prefix);
		uint64_t offset = function.offset - mapping->file_offset;
		struct runtime_code code = code_named(mapping->start + offset, function.size, name);

		if (name && *name && offset < size) {
			describe(&code);
			code_map_fill(map, &code);
		}
	}
	native_symbols_destroy(symbols);
	free(path);
}

void add_embedded_code(struct code_map *map, const struct unlisted_code *unlisted)
{
	const struct address_space *space = map->space;

	for (size_t i = 0, count = map->count; i < space->mappings.count && map->count == count;
	     i++) {
		const struct mapping *mapping = &space->mappings.items[i];

		if (mapping->executable && has_file_like(mapping, unlisted->embedding_files) &&
		    is_in_module(space, mapping))
			add_symbols_in(map, mapping, unlisted->symbol_prefix,
				       unlisted->describe_embedded);
	}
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

/* Gives a copy of the model to each stretch of the mapping that has no code. */
static void fill_mapping(struct code_map *map, const struct mapping *mapping,
			 const struct runtime_code *model)
{
	struct address_range *listed;

	/* Any code in a stretch splits it, and the parts wait here. */
	ARRAY(struct address_range) left = {0};

	/* A program's entry point may be first, and gdb ends a backtrace in a function that starts
	 * there. */
	uint64_t start = mapping->start + model->is_embedded;

	if (start < mapping->end)
		ARRAY_PUSH(&left, (struct address_range){start, mapping->end - start});
	while (left.count) {
		struct address_range stretch = left.items[--left.count];
		uint64_t end = stretch.start + stretch.size;

		if (!(listed = range_tree_find(&map->tree, stretch.start, stretch.size))) {
			add_unlisted_range(map, model, stretch.start, end);
			continue;
		}

		uint64_t after = listed->start + listed->size;

		if (stretch.start < listed->start)
			ARRAY_PUSH(&left, (struct address_range){stretch.start,
								 listed->start - stretch.start});
		if (after < end)
			ARRAY_PUSH(&left, (struct address_range){after, end - after});
	}
	free(left.items);
}

static bool lacks_rules(const struct address_space *space, const struct mapping *mapping)
{
	char *path = address_space_path(space, mapping->path);
	Elf *elf = NULL;
	time_t changed;
	size_t names;
	bool lacks = !native_file_map(path, &elf, &changed) &&
		     elf_getshdrstrndx(elf, &names) == 0 && names;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; lacks && (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		lacks = name && strcmp(name, ".eh_frame") != 0 && strcmp(name, ".debug_frame") != 0;
	}
	elf_end(elf);
	free(path);
	return lacks;
}

static void describe_chained(struct runtime_code *code)
{
	code->entry = ENTRY_JUMP;
	code->chain = CHAIN_KEPT;
	code->is_embedded = true;
}

void add_unlisted_code(struct code_map *map, const struct unlisted_code *unlisted)
{
	const uint64_t most_size = (uint64_t)LIMIT_CODE_SIZE * 4;
	const struct address_space *space = map->space;

	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct mapping *mapping = &space->mappings.items[i];
		uint64_t size = mapping->end - mapping->start;

		if (!mapping->executable || size > most_size)
			continue;

		const struct mapped_code *listed =
			range_tree_find(&map->tree, mapping->start, size);
		bool is_bare = unlisted->may_lack_rules && is_in_module(space, mapping) &&
			       lacks_rules(space, mapping);
		bool is_file = is_bare || has_file_like(mapping, unlisted->precompiled_files);

		if (!is_file && !(listed && listed->about.unlisted == unlisted))
			continue;

		char *name = is_file ? format_string("[%s]", basename(mapping->path))
				     : copy_string("(unlisted code)");

		if (is_bare)
			add_symbols_in(map, mapping, "", describe_chained);
		fill_mapping(map, mapping,
			     &(struct runtime_code){{.name = name},
						    .entry = ENTRY_JUMP,
						    .chain = unlisted->chain,
						    .is_embedded = is_bare});
		free(name);
	}
}
