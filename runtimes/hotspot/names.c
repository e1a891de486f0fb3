#include "runtimes/hotspot/names.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { SURROGATE_START = 0xed };

static bool is_surrogate(const unsigned char *text, unsigned half)
{
	return text[0] == SURROGATE_START && (text[1] & 0xf0) == half && text[2];
}

/* The JVM writes a character past U+FFFF as two surrogates of three bytes each. */
static char *append_utf8(char *out, const char *modified, size_t size)
{
	const unsigned char *in = (const unsigned char *)modified;
	const unsigned char *end = in + size;

	if (!memchr(in, SURROGATE_START, size)) {
		out = mempcpy(out, in, size);
		in = end;
	}
	while (in < end) {
		if (end - in < 6 || !is_surrogate(in, 0xa0) || !is_surrogate(in + 3, 0xb0)) {
			*out++ = (char)*in++;
			continue;
		}

		unsigned letter = 0x10000 + ((in[1] & 0xfU) << 16 | (in[2] & 0x3fU) << 10 |
					     (in[4] & 0xfU) << 6 | (in[5] & 0x3fU));

		*out++ = (char)(0xf0 | letter >> 18);
		for (int shift = 12; shift >= 0; shift -= 6)
			*out++ = (char)(0x80 | (letter >> shift & 0x3f));
		in += 6;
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
