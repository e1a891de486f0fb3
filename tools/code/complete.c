#include "tools/code/complete.h"

#include "tools/code/unlisted.h"
#include "tools/target/address-space.h"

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
