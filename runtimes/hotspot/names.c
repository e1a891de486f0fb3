#include "runtimes/hotspot/names.h"

#include "dwarfgen/base/utf8.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { SURROGATE_START = 0xed, SURROGATE_SIZE = 3 };

/* 0 if the bytes are no surrogate. */
static uint32_t surrogate_at(const char *text, const char *end)
{
	uint32_t unit = 0;

	if (text < end && (uint8_t)*text == SURROGATE_START)
		decode_utf8(text, (size_t)(end - text), &unit);
	return is_surrogate(unit) ? unit : 0;
}

/* The JVM writes a character past U+FFFF as two surrogates of three bytes each. */
static char *append_utf8(char *out, const char *in, size_t size)
{
	const char *end = in + size;

	if (!memchr(in, SURROGATE_START, size)) {
		out = mempcpy(out, in, size);
		in = end;
	}
	while (in < end) {
		uint32_t high = surrogate_at(in, end);
		uint32_t low = is_high_surrogate(high) ? surrogate_at(in + SURROGATE_SIZE, end) : 0;

		if (is_low_surrogate(low)) {
			out = encode_utf8(out, join_surrogates(high, low));
			in += 2 * (size_t)SURROGATE_SIZE;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
	return out;
}

static char *join(const char *first, size_t first_size, const char *between, const char *last)
{
	size_t last_size = strlen(last);
	char *joined = malloc(first_size + strlen(between) + last_size + 1);

	if (joined)
		append_utf8(stpcpy(append_utf8(joined, first, first_size), between), last,
			    last_size);
	return joined;
}

char *java_text(const char *text, size_t size)
{
	return join(text, size, "", "");
}

char *java_class_name(const char *path, size_t size)
{
	char *name = java_text(path, size);

	for (char *letter = name; letter && *letter; letter++)
		if (*letter == '/' || *letter == '.')
			*letter = *letter == '/' ? '.' : '/';
	return name;
}

char *java_method_name(const char *class_name, const char *method)
{
	return join(class_name, strlen(class_name), ".", method);
}

char *java_source_path(const char *path, size_t size, const char *file)
{
	const char *slash = strchr(file, '/') ? NULL : memrchr(path, '/', size);

	return join(path, slash ? (size_t)(slash + 1 - path) : 0, "", file);
}
