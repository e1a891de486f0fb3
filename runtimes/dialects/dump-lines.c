#include "runtimes/dialects/dump-lines.h"

#include "runtimes/support/parse.h"

enum {
	MOST_OTHER_FILES = 256,
	/* Erlang puts a function's first line on the header that precedes its code. */
	MOST_EARLINESS = 256,
};

void dump_lines_deinit(struct dump_lines *lines)
{
	free(lines->entries.items);
	free(lines->positions.items);
	free(lines->inlines.items);
	intern_deinit(&lines->functions);
	intern_deinit(&lines->own_places);
	intern_deinit(&lines->places);
}

static bool read_entries(struct dump_lines *lines, const struct jitreg_code *code, struct reader in)
{
	static const char same_file[] = "\xff";
	const char *previous = NULL;
	uint64_t count = reader_u64(&in);

	for (uint32_t i = 0; i < count && !in.failed && i < LIMIT_ELEMENTS; i++) {
		struct line_entry entry = take_line_entry(&in, code, i, false);

		entry.file = take_string(&in);
		if (entry.file && strcmp(entry.file, same_file) == 0)
			entry.file = previous;
		if (entry.file &&
		    (!*entry.file || strnlen(entry.file, LIMIT_STRING_SIZE) == LIMIT_STRING_SIZE))
			entry.file = NULL;
		previous = entry.file;
		ARRAY_PUSH(&lines->entries, entry);
	}
	return !in.failed;
}

static int compare_entries(const void *left, const void *right)
{
	const struct line_entry *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->number, b->number);
}

/* Nothing in LLVM's header marks it. But its first line is always at the excess, and its last one
 * nearly always past the code's end. The first record that is sure decides for the file. */
static enum line_writer find_writer(struct dump_lines *lines, const struct jitreg_code *code)
{
	int64_t first = lines->entries.items[0].offset, size = (int64_t)code->size;
	int64_t last = lines->entries.items[lines->entries.count - 1].offset;

	if (lines->writer != LINES_UNDECIDED)
		return lines->writer;
	if (first < LINE_ADDRESS_EXCESS)
		return lines->writer = LINES_EXACT;
	if (first > LINE_ADDRESS_EXCESS || last == size) /* perf asks for an entry at the end. */
		return LINES_EXACT;
	if (last > size)
		lines->writer = LINES_OF_LLVM;
	return LINES_OF_LLVM;
}

/* False if the file can have no id. */
static bool find_inlining_id(struct dump_lines *lines, const char *own_file, const char *file,
			     uint32_t *id)
{
	if (!file || strcmp(file, own_file) == 0)
		return file != NULL;
	for (*id = 1; *id <= lines->inlines.count; ++*id)
		if (strcmp(file, lines->inlines.items[*id - 1].file) == 0)
			return true;
	if (*id > MOST_OTHER_FILES)
		return false;
	ARRAY_PUSH(&lines->inlines, (struct jitreg_inline){.name = "(inlined)", .file = file});
	return true;
}

static void add_position(struct dump_lines *lines, struct jitreg_code *code,
			 const struct line_entry *entry, int64_t excess)
{
	if (entry->offset < excess - MOST_EARLINESS ||
	    entry->offset >= excess + (int64_t)code->size)
		return;

	struct jitreg_position position = {entry->offset < excess ? 0 : entry->offset - excess,
					   entry->line, entry->column, 0};

	if (!code->file) {
		code->file = entry->file;
		code->line = position.offset || !entry->file ? 0 : entry->line;
	}
	if (!find_inlining_id(lines, code->file, entry->file, &position.inlined))
		position = (struct jitreg_position){.offset = position.offset};
	ARRAY_PUSH(&lines->positions, position);
}

bool dump_lines_add(struct dump_lines *lines, struct runtime_code *result, struct reader record)
{
	struct jitreg_code *code = &result->code;

	lines->entries.count = lines->positions.count = lines->inlines.count = 0;
	if (!(lines->writer == LINES_OF_V8 ? v8_lines_read : read_entries)(lines, code, record))
		return false;
	if (!lines->entries.count)
		return true;
	ARRAY_SORT(&lines->entries, compare_entries);

	enum line_writer writer = find_writer(lines, code);

	for (size_t i = 0; i < lines->entries.count; i++)
		add_position(lines, code, &lines->entries.items[i],
			     writer == LINES_EXACT ? 0 : LINE_ADDRESS_EXCESS);
	if (writer == LINES_OF_LLVM)
		result->entry = ENTRY_CALL;
	code->positions = lines->positions.items;
	code->position_count = lines->positions.count;
	code->inlines = lines->inlines.items;
	code->inline_count = lines->inlines.count;
	return true;
}
