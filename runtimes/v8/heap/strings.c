#include "runtimes/v8/heap/strings.h"

#include "dwarfgen/base/utf8.h"

/* The bits of a string's type. */
enum { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5, FORM_MASK = 7 };
enum { ONE_BYTE = 8, UNCACHED = 16 };

enum {
	FIRST_PART =
		STRING_CONTENTS, /* Also a slice's parent, and what a thin string stands for. */
	SECOND_PART = FIRST_PART + WORD,
	SLICE_START = FIRST_PART + WORD,
	EXTERNAL_DATA = STRING_CONTENTS + WORD,
	LARGE_OBJECT = 256 << 10, /* From this size on, an object has pages of its own. */
	LONGEST_INDIRECTION = 4,
	PENDING_PARTS = 256,
	MOST_PARTS = 1024,
};

bool string_find_flat(struct heap *heap, struct object string, struct flat_string *flat)
{
	uint64_t start = 0, length = string_length(heap, string);

	for (int depth = 0; depth < LONGEST_INDIRECTION && is_string(string); depth++) {
		uint64_t whole = string_length(heap, string), address = string.address;
		int form = string.type & FORM_MASK;
		uint8_t width = string.type & ONE_BYTE ? 1 : 2;

		if (start + length > whole)
			return false;
		if (form == SEQUENTIAL || (form == EXTERNAL && !(string.type & UNCACHED))) {
			address = form == EXTERNAL ? heap_word(heap, address + EXTERNAL_DATA)
						   : address + STRING_CONTENTS;
			*flat = (struct flat_string){address + start * width, length, width,
						     form == EXTERNAL ||
							     whole * width >= LARGE_OBJECT};
			return true;
		}
		if (form == SLICED)
			start += (uint32_t)small_integer(heap_word(heap, address + SLICE_START));
		else if (form != CONS && form != THIN)
			return false;
		/* A concatenation is flat once its first part holds it all. */
		string = object_at(heap, address + FIRST_PART);
	}
	return false;
}

static void append_utf8(text_buffer *out, uint32_t character)
{
	ARRAY_RESERVE(out, LONGEST_UTF8);
	out->count = (size_t)(encode_utf8(out->items + out->count, character) - out->items);
}

/* Takes whole words for as long as they need no change, and returns how many bytes that was. */
static size_t append_ascii(text_buffer *out, const uint8_t *bytes, size_t count)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX, high_bits = ones << 7;
	size_t size = 0;

	/* Subtracting one from a zero byte sets its high bit. */
	while (size + WORD <= count &&
	       !((load_u64(bytes + size) | (load_u64(bytes + size) - ones)) & high_bits))
		size += WORD;
	ARRAY_APPEND(out, bytes, size);
	return size;
}

void append_characters(text_buffer *out, const uint8_t *characters, size_t count, unsigned width)
{
	ARRAY_RESERVE(out, count);
	for (size_t i = 0; i < count; i++) {
		if (width == 1)
			i += append_ascii(out, characters + i, count - i - 1);

		uint32_t character = character_at(characters, i, width);

		if (is_high_surrogate(character) && i + 1 < count &&
		    is_low_surrogate(character_at(characters, i + 1, width)))
			character =
				join_surrogates(character, character_at(characters, ++i, width));
		else if (!character || is_surrogate(character))
			character = REPLACEMENT_CHARACTER;
		append_utf8(out, character);
	}
}

static bool append_flat(struct heap *heap, text_buffer *out, struct flat_string flat)
{
	uint8_t *characters = allocate(flat.length + 1, flat.width);
	bool is_read = memory_read(heap->memory, flat.address, characters,
				   (size_t)flat.length * flat.width);

	append_characters(out, characters, flat.length, flat.width);
	free(characters);
	return is_read;
}

/* Adding to a string again and again makes a tree that is deep on the left. Only its start is
 * wanted, so the ring of pending parts forgets those that are furthest to the right. */
static bool append_parts(struct heap *heap, text_buffer *out, struct object part, uint32_t left)
{
	uint64_t pending[PENDING_PARTS];
	size_t top = 0, count = 0;

	for (int fuel = MOST_PARTS; fuel && is_string(part); fuel--) {
		struct flat_string flat;

		if ((part.type & FORM_MASK) == CONS) {
			pending[top++ % PENDING_PARTS] = part.address + SECOND_PART;
			count = min_u64(count + 1, PENDING_PARTS);
			part = object_at(heap, part.address + FIRST_PART);
			continue;
		}
		if (!string_find_flat(heap, part, &flat))
			return false;
		flat.length = min_u64(flat.length, left);
		left -= flat.length;
		if (!append_flat(heap, out, flat))
			return false;
		if (!left || !count--)
			return !left;
		part = object_at(heap, pending[--top % PENDING_PARTS]);
	}
	return false;
}

char *string_read(struct heap *heap, struct object string, uint32_t most_characters)
{
	text_buffer text = {0};

	if (!append_parts(heap, &text, string,
			  min_u64(string_length(heap, string), most_characters))) {
		free(text.items);
		return NULL;
	}
	ARRAY_PUSH(&text, '\0');
	return text.items;
}
