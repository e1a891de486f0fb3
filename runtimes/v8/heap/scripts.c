#include "runtimes/v8/heap/scripts.h"

#include "dwarfgen/base/utf8.h"

/* Words of a Script. */
enum { SOURCE = 1, NAME = 2, LINE_OFFSET = 3, COLUMN_OFFSET = 4, ID = 8, SCRIPT_WORDS };

enum { LONGEST_NAME = 4096, LONGEST_SOURCE = 1 << 29, CHUNK = 1 << 16 };

void scripts_init(struct scripts *scripts)
{
	*scripts = (struct scripts){.table.value_size = sizeof(struct script)};
}

void scripts_deinit(struct scripts *scripts)
{
	for (uint32_t i = 0; i < intern_count(&scripts->table); i++) {
		struct script *script = intern_value(&scripts->table, i);

		free(script->name);
		free(script->copy);
		free(script->line_starts.items);
	}
	intern_deinit(&scripts->table);
}

static void read_source(struct scripts *scripts, struct script *script, struct heap *heap,
			uint64_t value)
{
	struct flat_string source;

	if (!string_find_flat(heap, object_of(heap, value), &source) ||
	    source.length > LONGEST_SOURCE)
		return;
	if (!source.stays_put) {
		size_t size = (size_t)source.length * source.width;
		uint8_t *copy = allocate(size + 1, 1);

		if (!memory_read(heap->memory, source.address, copy, size)) {
			free(copy);
			return;
		}
		script->copy = copy;
		scripts->bytes += size;
	}
	script->source = source;
}

/* Code from eval() has no name, unless it gives itself one in a sourceURL comment. */
static char *read_name(struct heap *heap, uint64_t address, uint64_t value)
{
	struct object name = object_of(heap, value);

	if (name.type != PINNED_OBJECT && !string_length(heap, name))
		name = object_at(heap, address + heap->layout.release->script_url);
	if (name.type != PINNED_OBJECT && !string_length(heap, name))
		return copy_string("<anonymous>");
	return string_read(heap, name, LONGEST_NAME);
}

struct script *scripts_find(struct scripts *scripts, struct heap *heap, struct object object)
{
	uint64_t words[SCRIPT_WORDS];

	if (object.type != heap->layout.types.script ||
	    !memory_read(heap->memory, object.address, words, sizeof words) ||
	    !is_small_integer(words[LINE_OFFSET] | words[COLUMN_OFFSET] | words[ID]))
		return NULL;

	/* An isolate never reuses an id, and the addresses tell isolates apart. */
	uint64_t key[] = {words[ID], words[SOURCE], words[NAME]};
	uint32_t index = intern(&scripts->table, key, sizeof key);
	struct script *script = intern_value(&scripts->table, index);

	script->number = index + 1;
	script->first_line = small_integer(words[LINE_OFFSET]);
	script->first_column = small_integer(words[COLUMN_OFFSET]);
	/* What the collector hid in an earlier pause may show now. */
	if (!script->name) {
		uint64_t map_url = object.address + heap->layout.release->script_url + WORD;

		script->name = read_name(heap, object.address, words[NAME]);
		script->has_no_source_map =
			object_at(heap, map_url).type == heap->layout.types.oddball;
	}
	if (!script->source.width)
		read_source(scripts, script, heap, words[SOURCE]);
	return script;
}

struct script *scripts_get(struct scripts *scripts, uint64_t number)
{
	return number - 1 < intern_count(&scripts->table)
		       ? intern_value(&scripts->table, number - 1)
		       : NULL;
}

/* The characters from start on: CHUNK and one more to look ahead, or all that are left. */
static const uint8_t *read_chunk(const struct script *script, struct heap *heap, uint32_t start,
				 uint8_t *buffer, uint32_t *count)
{
	size_t width = script->source.width;

	*count = min_u64(script->source.length - start, CHUNK + 1);
	if (script->copy)
		return script->copy + start * width;
	return memory_read(heap->memory, script->source.address + start * width, buffer,
			   *count * width)
		       ? buffer
		       : NULL;
}

static void add_lines(struct script *script, uint32_t start, const uint8_t *characters,
		      uint32_t count)
{
	enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
	unsigned width = script->source.width;
	uint32_t own = min_u64(count, CHUNK);

	if (width == 1 && !memchr(characters, '\r', own)) {
		for (const uint8_t *at = characters;
		     (at = memchr(at, '\n', characters + own - at));)
			ARRAY_PUSH(&script->line_starts, start + (uint32_t)(++at - characters));
		return;
	}
	for (uint32_t i = 0; i < own; i++) {
		uint32_t character = character_at(characters, i, width);

		if (character == '\r' && i + 1 < count &&
		    character_at(characters, i + 1, width) == '\n')
			continue;
		if (character == '\n' || character == '\r' || character == LINE_SEPARATOR ||
		    character == PARAGRAPH_SEPARATOR)
			ARRAY_PUSH(&script->line_starts, start + i + 1);
	}
}

/* Counts no further than it must. */
static bool count_lines(struct scripts *scripts, struct script *script, struct heap *heap,
			uint32_t position)
{
	if (!script->line_starts.count)
		ARRAY_PUSH(&script->line_starts, 0);
	if (script->counted >= position)
		return true;

	uint8_t *buffer = reallocate(NULL, CHUNK + 1, script->source.width);
	size_t known_lines = script->line_starts.count;

	while (script->counted < position) {
		uint32_t count;
		const uint8_t *characters =
			read_chunk(script, heap, script->counted, buffer, &count);

		if (!characters)
			break;
		add_lines(script, script->counted, characters, count);
		script->counted += CHUNK;
	}
	scripts->bytes += (script->line_starts.count - known_lines) * sizeof(uint32_t);
	free(buffer);
	return script->counted >= position;
}

void script_locate(struct scripts *scripts, struct script *script, struct heap *heap,
		   uint32_t position, uint32_t *line, uint32_t *column)
{
	if (!script->source.width || position > script->source.length ||
	    !count_lines(scripts, script, heap, position))
		return;

	size_t index = ARRAY_COUNT_BELOW(&script->line_starts, , position + 1) - 1;
	int64_t shifted_line = (int64_t)index + 1 + script->first_line;
	int64_t shifted_column = (int64_t)position - script->line_starts.items[index] + 1 +
				 (index ? 0 : script->first_column);

	*line = shifted_line > 0 ? (uint32_t)shifted_line : 0;
	*column = *line && shifted_column > 0 ? (uint32_t)shifted_column : 0;
}

char *script_read_text(const struct script *script, struct heap *heap, size_t *size)
{
	if (!script->source.width)
		return NULL;

	uint8_t *buffer = allocate(CHUNK + 1, script->source.width);
	text_buffer text = {0};
	uint32_t start = 0;

	/* So that line numbers hold in the text. */
	for (int32_t i = 0; i < script->first_line && i < 1 << 20; i++)
		ARRAY_PUSH(&text, '\n');
	for (uint32_t count; start < script->source.length; start += count) {
		const uint8_t *characters = read_chunk(script, heap, start, buffer, &count);

		if (!characters)
			break;
		if (count > CHUNK &&
		    is_high_surrogate(character_at(characters, count - 1, script->source.width)))
			count--;
		append_characters(&text, characters, count, script->source.width);
	}
	free(buffer);
	*size = text.count;
	ARRAY_PUSH(&text, '\0');
	if (start >= script->source.length)
		return text.items;
	free(text.items);
	return NULL;
}
