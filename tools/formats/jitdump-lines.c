#include "tools/formats/jitdump-lines.h"

#include "dwarfgen/base/utf8.h"
#include "dwarfgen/image/description.h"
#include "runtimes/support/parse.h"

enum {
	V8_ADDRESS_EXCESS = 0x40, /* The size of the header that old versions of perf put first. */
	MOST_PADDING = 7,
	MOST_OTHER_FILES = 256,
};

static const char same_file[] = "\xff";

void jitdump_lines_deinit(struct jitdump_lines *lines)
{
	free(lines->entries.items);
	free(lines->positions.items);
	free(lines->inlines.items);
}

/* Whether an entry for the code could start that far into the reader, or the record could end. */
static bool entry_follows(struct reader in, size_t distance, const struct jitreg_code *code,
			  bool is_last)
{
	reader_take(&in, distance);
	if (is_last)
		return !in.failed && reader_left(&in) <= MOST_PADDING;
	return reader_u64(&in) - (uintptr_t)code->start <= code->size + V8_ADDRESS_EXCESS &&
	       !in.failed;
}

/* The V8 of node 18 and 20 writes a name that it has freed. The size is right, but the first bytes
 * are anything, zeros included. */
static size_t v8_name_size(struct reader in, const struct jitreg_code *code, bool is_last)
{
	size_t size = 0;

	do
		size += strnlen((const char *)in.at + size, reader_left(&in) - size) + 1;
	while (size < reader_left(&in) && !entry_follows(in, size, code, is_last));
	return size;
}

static bool is_intact(const char *name, size_t size)
{
	uint32_t character;

	for (size_t step; size; name += step, size -= step) {
		step = decode_utf8(name, size, &character);
		if (!step || character < ' ')
			return false;
	}
	return true;
}

/* NULL for a name that is lost. */
static const char *take_v8_file(struct reader *in, const struct jitreg_code *code, bool is_last)
{
	enum { OVERWRITTEN_SIZE = 16 };
	size_t size = v8_name_size(*in, code, is_last);
	const char *name = (const char *)reader_take(in, size);

	if (!name || (size == sizeof same_file && *name == *same_file) || is_intact(name, size - 1))
		return name;
	if (code->file && strlen(code->file) + 1 == size &&
	    (size <= OVERWRITTEN_SIZE ||
	     strcmp(name + OVERWRITTEN_SIZE, code->file + OVERWRITTEN_SIZE) == 0))
		return code->file;
	return NULL;
}

static bool read_entries(struct jitdump_lines *lines, const struct jitreg_code *code,
			 struct reader in, bool is_from_v8)
{
	const char *previous = NULL;
	uint64_t count = reader_u64(&in);

	lines->entries.count = 0;
	for (uint32_t i = 0; i < count && !in.failed && i < LIMIT_ELEMENTS; i++) {
		struct line_entry entry = {.address = reader_u64(&in), .number = i};

		entry.line = reader_u32(&in);
		entry.column = reader_u32(&in); /* For all but V8, a discriminator. */
		if (is_from_v8) {
			entry.address -= V8_ADDRESS_EXCESS;
			entry.file = take_v8_file(&in, code, i + 1 == count);
		} else {
			entry.column = 0;
			entry.file = take_string(&in);
		}
		if (entry.file && strcmp(entry.file, same_file) == 0)
			entry.file = previous;
		if (entry.file && strnlen(entry.file, LIMIT_STRING_SIZE) == LIMIT_STRING_SIZE)
			entry.file = NULL;
		previous = entry.file;
		if (entry.address - (uintptr_t)code->start < code->size)
			ARRAY_PUSH(&lines->entries, entry);
	}
	return !in.failed;
}

static int compare_entries(const void *left, const void *right)
{
	const struct line_entry *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->number, b->number);
}

/* False if the file can have no id. */
static bool find_inlining_id(struct jitdump_lines *lines, const char *own_file, const char *file,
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

bool jitdump_lines_add(struct jitdump_lines *lines, struct jitreg_code *code, struct reader record,
		       bool is_from_v8)
{
	/* For its lower tiers V8 gives offsets in the bytecode. */
	if (is_from_v8 && code->kind != JITREG_KIND_OPTIMIZED && code->kind != JITREG_KIND_WASM)
		return true;
	if (reader_u64(&record) != (uintptr_t)code->start)
		return !record.failed;
	if (!read_entries(lines, code, record, is_from_v8))
		return false;
	ARRAY_SORT(&lines->entries, compare_entries);
	lines->positions.count = lines->inlines.count = 0;
	for (size_t i = 0; i < lines->entries.count; i++) {
		const struct line_entry *entry = &lines->entries.items[i];
		struct jitreg_position position = {entry->address - (uintptr_t)code->start,
						   entry->line, entry->column, 0};

		if (!code->file) {
			code->file = entry->file;
			code->line = position.offset ? 0 : entry->line;
		}
		if (!find_inlining_id(lines, code->file, entry->file, &position.inlined))
			position = (struct jitreg_position){.offset = position.offset};
		ARRAY_PUSH(&lines->positions, position);
	}
	code->positions = lines->positions.items;
	code->position_count = lines->positions.count;
	code->inlines = lines->inlines.items;
	code->inline_count = lines->inlines.count;
	return true;
}
