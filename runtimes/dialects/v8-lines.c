/* The debug records of V8's jitdump.
 *
 * Optimized code has the places of its inlined callees among its own, and nothing marks them: the
 * file is the outer script's, or from V8 14 on that of the entry before. But the record of a
 * function's baseline code has all the places that are its own. Only those are kept. */
#include "runtimes/dialects/dump-lines.h"

enum { MOST_PADDING = 7 };

struct own_place {
	uint32_t line, column, function;
};

/* Whether an entry for the code could start that far into the reader, or the record could end.
 * Baseline code has offsets in its bytecode, which is shorter. */
static bool entry_follows(struct reader in, size_t distance, const struct jitreg_code *code,
			  bool is_last)
{
	reader_take(&in, distance);
	if (is_last)
		return !in.failed && reader_left(&in) <= MOST_PADDING;
	return reader_u64(&in) - (uintptr_t)code->start <= code->size + LINE_ADDRESS_EXCESS &&
	       !in.failed;
}

/* Before V8 14, a name may have been freed. The size is right, but the first bytes are anything,
 * zeros included. */
static size_t name_size(struct reader in, const struct jitreg_code *code, bool is_last)
{
	size_t size = 0;

	do
		size += strnlen((const char *)in.at + size, reader_left(&in) - size) + 1;
	while (size < reader_left(&in) && !entry_follows(in, size, code, is_last));
	return size;
}

static bool read_entries(struct dump_lines *lines, const struct jitreg_code *code, struct reader in)
{
	uint64_t count = reader_u64(&in);

	for (uint32_t i = 0; i < count && !in.failed && i < LIMIT_ELEMENTS; i++) {
		struct line_entry entry = take_line_entry(&in, code, i, true);

		if (in.failed)
			break;

		size_t size = name_size(in, code, i + 1 == count);
		const char *name = (const char *)reader_take(&in, size);

		/* Wasm has no inlined places, and the names of its source map. */
		if (code->kind != JITREG_KIND_WASM)
			entry.file = code->file;
		else if (name && size <= LIMIT_STRING_SIZE && strnlen(name, size) == size - 1)
			entry.file = name;
		ARRAY_PUSH(&lines->entries, entry);
	}
	return !in.failed;
}

/* The same in all tiers. */
static uint32_t function_number(struct dump_lines *lines, const struct jitreg_code *code)
{
	char *key = format_string("%s\n%s\n%u", code->name, code->file, code->line);
	uint32_t number = intern(&lines->functions, key, strlen(key));

	free(key);
	return number;
}

/* How many functions have a place, in whichever file. */
static uint32_t *owner_count(struct dump_lines *lines, const struct line_entry *entry)
{
	const uint32_t key[] = {entry->line, entry->column};

	lines->places.value_size = sizeof(uint32_t);
	return intern_value_of(&lines->places, key, sizeof key);
}

static void learn_places(struct dump_lines *lines, uint32_t function)
{
	for (size_t i = 0; i < lines->entries.count; i++) {
		const struct line_entry *entry = &lines->entries.items[i];
		struct own_place place = {entry->line, entry->column, function};

		if (intern_new(&lines->own_places, &place, sizeof place, NULL))
			++*owner_count(lines, entry);
	}
}

static bool has_place(const struct dump_lines *lines, uint32_t function, size_t index)
{
	const struct line_entry *entry = &lines->entries.items[index];
	struct own_place place = {entry->line, entry->column, function};

	return intern_find(&lines->own_places, &place, sizeof place) != NOT_INTERNED;
}

/* Another file may have the same line and column, which matters where inlined code is near. */
static bool is_own_entry(struct dump_lines *lines, uint32_t function, size_t index)
{
	if (!has_place(lines, function, index))
		return false;
	return *owner_count(lines, &lines->entries.items[index]) == 1 ||
	       ((!index || has_place(lines, function, index - 1)) &&
		(index + 1 == lines->entries.count || has_place(lines, function, index + 1)));
}

bool v8_lines_read(struct dump_lines *lines, const struct jitreg_code *code, struct reader record)
{
	if (!read_entries(lines, code, record))
		return false;
	if (code->kind == JITREG_KIND_WASM)
		return true;
	if (code->kind != JITREG_KIND_OPTIMIZED || !code->file) {
		if (code->kind == JITREG_KIND_BASELINE && code->file)
			learn_places(lines, function_number(lines, code));
		lines->entries.count = 0;
		return true;
	}

	uint32_t function = function_number(lines, code);

	for (size_t i = 0; i < lines->entries.count; i++) {
		struct line_entry *entry = &lines->entries.items[i];
		bool is_declaration =
			entry->line == code->line && entry->column == lines->entries.items->column;

		if (!is_declaration && !is_own_entry(lines, function, i))
			entry->file = NULL;
	}
	return true;
}
