#include "dwarfgen/object/positions.h"

#include "dwarfgen/base/limits.h"

/* A scope's inlining id, in the function that starts there. */
struct scope_id {
	uint64_t function;
	uint32_t id;
};

static const struct source_scope *scope_numbered(const struct position_finder *finder,
						 uint32_t index)
{
	return WRITER_ITEMS(&finder->dwarf->scopes, struct source_scope) + index;
}

static const char *path_at(const struct position_finder *finder, uint32_t file)
{
	return file ? (const char *)finder->dwarf->paths.bytes + file : NULL;
}

static uint32_t inline_count(const struct position_finder *finder)
{
	return (uint32_t)WRITER_COUNT(&finder->inlines, struct jitreg_inline);
}

static uint32_t add_inline(struct position_finder *finder, struct jitreg_inline call)
{
	WRITER_PUSH(&finder->inlines, call);
	return inline_count(finder);
}

/* The id itself if it is in that file, and otherwise a block of it that is. */
static uint32_t id_in_file(struct position_finder *finder, const struct jitreg_code *code,
			   uint32_t id, const char *file)
{
	enum { MOST_SEARCHED = 64 };
	const struct jitreg_inline *inlines = WRITER_ITEMS(&finder->inlines, struct jitreg_inline);
	const char *own = id ? inlines[id - 1].file : code->file;
	uint32_t count = inline_count(finder);

	if (!file || (own && strcmp(own, file) == 0))
		return id;
	for (uint32_t i = count; i > id && count - i < MOST_SEARCHED; i--)
		if (!inlines[i - 1].name && inlines[i - 1].parent == id &&
		    inlines[i - 1].file == file)
			return i;
	return add_inline(finder, (struct jitreg_inline){.file = file, .parent = id});
}

static uint32_t id_of_scope(struct position_finder *finder, const struct jitreg_code *code,
			    uint32_t index)
{
	struct scope_id *ids = WRITER_ITEMS(&finder->ids, struct scope_id);
	uint64_t function = (uintptr_t)code->start;
	size_t depth = 0;

	for (; scope_numbered(finder, index)->parent != index && ids[index].function != function;
	     index = scope_numbered(finder, index)->parent)
		finder->chain[depth++] = index;

	uint32_t id = ids[index].function == function ? ids[index].id : 0;

	while (depth--) {
		const struct source_scope *scope = scope_numbered(finder, finder->chain[depth]);
		uint32_t parent = id_in_file(finder, code, id, path_at(finder, scope->call_file));

		id = add_inline(finder,
				(struct jitreg_inline){
					scope->name ?: "??", path_at(finder, scope->file),
					scope->line, parent, scope->call_line, scope->call_column});
		ids[finder->chain[depth]] = (struct scope_id){function, id};
	}
	return id;
}

/* These two give what is at the address, or NULL, and lower *until to where that changes. */

static const struct scope_range *range_at(struct position_finder *finder, uint64_t address,
					  uint64_t *until)
{
	const struct scope_range *ranges = WRITER_ITEMS(&finder->dwarf->ranges, struct scope_range);
	size_t count = WRITER_COUNT(&finder->dwarf->ranges, struct scope_range);
	struct writer *open = &finder->open_ranges;

	for (; finder->next_range < count && ranges[finder->next_range].start <= address;
	     finder->next_range++)
		writer_u64(open, finder->next_range);
	if (finder->next_range < count)
		*until = min_u64(*until, ranges[finder->next_range].start);
	for (; open->size; open->size -= sizeof(uint64_t)) {
		const struct scope_range *last =
			&ranges[load_u64(open->bytes + open->size - sizeof(uint64_t))];

		if (last->end > address) {
			*until = min_u64(*until, last->end);
			return last;
		}
	}
	return NULL;
}

static const struct source_row *source_row_at(struct position_finder *finder, uint64_t address,
					      uint64_t *until)
{
	const struct source_row *rows = WRITER_ITEMS(&finder->dwarf->rows, struct source_row);

	for (; finder->next_row < WRITER_COUNT(&finder->dwarf->rows, struct source_row);
	     finder->next_row++) {
		const struct source_row *row = &rows[finder->next_row];

		if (row->end > address) {
			*until = min_u64(*until, row->start > address ? row->start : row->end);
			return row->start > address ? NULL : row;
		}
	}
	return NULL;
}

static void describe_entry(struct position_finder *finder, struct jitreg_code *code)
{
	uint64_t until = UINT64_MAX;
	const struct scope_range *range = range_at(finder, (uintptr_t)code->start, &until);
	const struct source_row *row = source_row_at(finder, (uintptr_t)code->start, &until);
	uint32_t index = range ? range->scope : 0;

	if (row) {
		code->file = path_at(finder, row->file);
		code->line = row->line;
	}
	if (!range)
		return;
	while (scope_numbered(finder, index)->parent != index)
		index = scope_numbered(finder, index)->parent;

	const struct source_scope *function = scope_numbered(finder, index);

	if (function->file) {
		code->file = path_at(finder, function->file);
		code->line = function->line;
	}
	if (function->name && strcmp(function->name, code->name) != 0) {
		code->linkage_name = code->name;
		code->name = function->name;
	}
}

/* Where no row marks its end, debuggers take the second row for that. */
static size_t prologue_size(const struct position_finder *finder, const struct jitreg_code *code)
{
	const struct source_row *rows = WRITER_ITEMS(&finder->dwarf->rows, struct source_row);
	size_t count = WRITER_COUNT(&finder->dwarf->rows, struct source_row), second = 0;

	for (size_t i = finder->next_row; i < count; i++) {
		uint64_t offset = rows[i].start - (uintptr_t)code->start;

		if (offset >= code->size)
			break;
		if (rows[i].ends_prologue)
			return offset;
		second = second ?: offset;
	}
	return second;
}

/* Past the limits of a description, the rest of the function has no lines. */
static bool has_room(const struct position_finder *finder)
{
	return inline_count(finder) < LIMIT_INLINES - 2 * SCOPE_DEPTH_LIMIT - 1 &&
	       WRITER_COUNT(&finder->positions, struct jitreg_position) < LIMIT_ELEMENTS - 1 &&
	       !finder->inlines.error;
}

static void find_positions(struct position_finder *finder, const struct jitreg_code *code)
{
	uint64_t start = (uintptr_t)code->start, end = start + code->size;
	struct jitreg_position last = {0};

	for (uint64_t at = start, until = end; at < end; at = until, until = end) {
		const struct scope_range *range = range_at(finder, at, &until);
		const struct source_row *row = source_row_at(finder, at, &until);
		struct jitreg_position position = {.offset = (uint32_t)(at - start)};

		if (range && has_room(finder))
			position.inlined = id_of_scope(finder, code, range->scope);
		if (row && has_room(finder))
			position =
				(struct jitreg_position){position.offset, row->line, row->column,
							 id_in_file(finder, code, position.inlined,
								    path_at(finder, row->file))};
		if (position.line != last.line || position.column != last.column ||
		    position.inlined != last.inlined)
			WRITER_PUSH(&finder->positions, position);
		last = position;
	}
}

bool position_finder_describe(struct position_finder *finder, struct jitreg_code *code)
{
	size_t ids_size =
		WRITER_COUNT(&finder->dwarf->scopes, struct source_scope) * sizeof(struct scope_id);

	if (finder->ids.size < ids_size) {
		if (!writer_extend(&finder->ids, ids_size))
			return false;
		memset(finder->ids.bytes, 0, ids_size);
	}
	finder->positions.size = finder->inlines.size = 0;
	describe_entry(finder, code);
	code->prologue_size = prologue_size(finder, code);
	find_positions(finder, code);
	code->positions = WRITER_ITEMS(&finder->positions, struct jitreg_position);
	code->position_count = WRITER_COUNT(&finder->positions, struct jitreg_position);
	code->inlines = WRITER_ITEMS(&finder->inlines, struct jitreg_inline);
	code->inline_count = inline_count(finder);
	return !(finder->open_ranges.error | finder->positions.error | finder->inlines.error);
}

void position_finder_deinit(struct position_finder *finder)
{
	writer_deinit(&finder->open_ranges);
	writer_deinit(&finder->ids);
	writer_deinit(&finder->positions);
	writer_deinit(&finder->inlines);
}
