/* JavaScript's strings, in each of the forms that V8 gives them. */
#ifndef RUNTIMES_V8_HEAP_STRINGS_H
#define RUNTIMES_V8_HEAP_STRINGS_H

#include "runtimes/v8/heap/objects.h"

/* Characters that lie in a row, in Latin-1 or UTF-16. */
struct flat_string {
	uint64_t address;
	uint32_t length;
	uint8_t width;	/* The bytes of a character. */
	bool stays_put; /* The collector never moves them. */
};

static inline bool is_string(struct object object)
{
	enum { FIRST_OTHER_TYPE = 128 };

	return object.type >= 0 && object.type < FIRST_OTHER_TYPE;
}

static inline uint32_t string_length(const struct heap *heap, struct object string)
{
	return is_string(string) ? heap_u32(heap, string.address + STRING_LENGTH) : 0;
}

/* False for a string that is still in pieces. */
bool string_find_flat(struct heap *heap, struct object string, struct flat_string *flat);

/* The first characters of a string as UTF-8, to free(). NULL if it is none or cannot be read. */
char *string_read(struct heap *heap, struct object string, uint32_t most_characters);

typedef ARRAY(char) text_buffer;

/* Appends characters as UTF-8. A zero, and half of a surrogate pair, become U+FFFD. */
void append_characters(text_buffer *out, const uint8_t *characters, size_t count, unsigned width);

static inline uint32_t character_at(const uint8_t *characters, size_t index, unsigned width)
{
	return width == 1 ? characters[index]
			  : characters[2 * index] | (uint32_t)characters[2 * index + 1] << 8;
}

#endif
