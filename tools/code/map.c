#include "tools/code/map.h"

static void destroy_code(void *memory)
{
	struct mapped_code *mapped = memory;
	const struct jitreg_code *code = &mapped->about.code;

	free((void *)code->bytes);
	free((void *)code->eh_frame);
	free((void *)code->positions);
	free((void *)code->inlines);
	free((void *)code->deopts);
	free((void *)mapped->about.columns);
	free(mapped->attachment);
	free(mapped);
}

void code_map_clear(struct code_map *map)
{
	range_tree_deinit(&map->tree, destroy_code);
	map->tree = (struct range_tree){0};
	map->count = 0;
}

void code_map_deinit(struct code_map *map)
{
	code_map_clear(map);
	intern_deinit(&map->strings);
}

static int compare_deopts(const void *left, const void *right)
{
	const struct jitreg_deopt *a = left, *b = right;

	return COMPARE(a->id, b->id);
}

const struct jitreg_deopt *mapped_code_deopt(const struct mapped_code *code, uint32_t id)
{
	if (!code->about.code.deopt_count)
		return NULL;
	return bsearch(&(struct jitreg_deopt){.id = id}, code->about.code.deopts,
		       code->about.code.deopt_count, sizeof(struct jitreg_deopt), compare_deopts);
}

static void copy_tables(struct code_map *map, struct jitreg_code *code)
{
	struct jitreg_inline *inlines =
		copy_array(code->inlines, code->inline_count, sizeof *inlines);
	struct jitreg_deopt *deopts = copy_array(code->deopts, code->deopt_count, sizeof *deopts);

	for (size_t i = 0; inlines && i < code->inline_count; i++) {
		inlines[i].name = intern_string(&map->strings, inlines[i].name);
		inlines[i].file = intern_string(&map->strings, inlines[i].file);
	}
	for (size_t i = 0; deopts && i < code->deopt_count; i++)
		deopts[i].reason = intern_string(&map->strings, deopts[i].reason);
	if (deopts)
		qsort(deopts, code->deopt_count, sizeof *deopts, compare_deopts);
	code->inlines = inlines;
	code->deopts = deopts;
	code->positions =
		copy_array(code->positions, code->position_count, sizeof *code->positions);
}

void code_map_remove(struct code_map *map, struct mapped_code *code)
{
	range_tree_remove(&map->tree, &code->range);
	destroy_code(code);
	map->count--;
}

static bool replaces_last_jump(const struct mapped_code *code, const struct mapped_code *old)
{
	enum { LONGEST_JUMP = 20 }; /* A far one on aarch64. */

	return code->about.may_replace_jump && old->about.may_replace_jump &&
	       !old->about.code.position_count && old->range.start < code->range.start &&
	       code_end(&old->about) - code->range.start <= LONGEST_JUMP;
}

static struct mapped_code *place(struct code_map *map, struct mapped_code *code)
{
	for (struct mapped_code *old; (old = range_tree_insert(&map->tree, &code->range));) {
		if (replaces_last_jump(code, old)) {
			old->about.code.size = old->range.size =
				code->range.start - old->range.start;
			old->has_rules = false;
		} else {
			code_map_remove(map, old);
		}
	}
	return code;
}

struct mapped_code *code_map_add(struct code_map *map, const struct runtime_code *code)
{
	struct mapped_code *mapped = reallocate(NULL, 1, sizeof *mapped);
	struct jitreg_code *copy = &mapped->about.code;

	*mapped = (struct mapped_code){
		{code_start(code), code->code.size}, *code, .serial = ++map->last_serial};
	copy->name = intern_string(&map->strings, copy->name);
	copy->file = intern_string(&map->strings, copy->file);
	copy->bytes = copy_array(copy->bytes, copy->size, 1);
	copy->eh_frame = copy_array(copy->eh_frame, copy->eh_frame_size, 1);
	copy->step_count = copy->variable_count = copy->data_count = 0;
	copy_tables(map, copy);
	mapped->about.columns =
		copy_array(code->columns, copy->inline_count + 1, sizeof *code->columns);
	map->count++;
	return place(map, mapped);
}

void code_map_fill(struct code_map *map, const struct runtime_code *code)
{
	if (is_code_range(code_start(code), code->code.size) &&
	    !range_tree_find(&map->tree, code_start(code), code->code.size))
		code_map_add(map, code);
}

static struct mapped_code *move(struct code_map *map, uint64_t from, uint64_t to)
{
	struct mapped_code *code = code_map_starting_at(map, from);

	if (!code || !is_code_range(to, code->range.size))
		return NULL;
	range_tree_remove(&map->tree, &code->range);
	code->range.start = to;
	code->about.code.start = (const void *)(uintptr_t)to;
	code->about.code.eh_frame_address += to - from;
	code->has_rules = false; /* They have its old address. */
	return place(map, code);
}

struct mapped_code *code_map_apply(struct code_map *map, const struct event *event)
{
	struct mapped_code *old;

	switch (event->kind) {
	case EVENT_CODE:
		return code_map_add(map, event->code);
	case EVENT_MOVE:
		return move(map, event->move.from, event->move.to);
	case EVENT_REMOVE:
		while (event->remove.size &&
		       (old = range_tree_find(&map->tree, event->remove.start, event->remove.size)))
			code_map_remove(map, old);
		return NULL;
	case EVENT_TARGET:
		map->target = event->target;
		return NULL;
	default:
		return NULL;
	}
}

void code_map_add_deopt(struct code_map *map, struct mapped_code *mapped,
			const struct jitreg_deopt *deopt)
{
	struct jitreg_code *code = &mapped->about.code;
	size_t count = code->deopt_count;
	struct jitreg_deopt *deopts = (struct jitreg_deopt *)code->deopts;

	if (count == LIMIT_ELEMENTS)
		return;
	if (count >= mapped->deopt_capacity) {
		mapped->deopt_capacity = 2 * count + 1;
		deopts = reallocate(deopts, mapped->deopt_capacity, sizeof *deopts);
	}
	deopts[count] = *deopt;
	deopts[count].reason = intern_string(&map->strings, deopt->reason);
	/* A line makes no sense without the file that it is in. */
	if (deopt->inlined > code->inline_count)
		deopts[count].inlined = deopts[count].line = deopts[count].column = 0;
	code->deopts = deopts;
	code->deopt_count++;
}

struct mapped_code **code_map_list(const struct code_map *map)
{
	struct mapped_code **list = allocate(map->count + 1, sizeof(struct mapped_code *));

	range_tree_list(&map->tree, (void **)list);
	return list;
}
