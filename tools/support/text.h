/* Writes users' text so that it stays text, whatever bytes it holds. */
#ifndef TOOLS_SUPPORT_TEXT_H
#define TOOLS_SUPPORT_TEXT_H

#include "dwarfgen/base/utf8.h"

#include <stdio.h>

/* For a terminal, on one line. Bytes that are not UTF-8, or that make up a control character or
 * one that reorders text, become \n, \r, \t or \xNN. Each returns the characters written. */
size_t print_text(FILE *out, const char *text);
size_t print_bytes(FILE *out, const char *bytes, size_t size);

/* What print_text() would write, to free(). */
char *printable_text(const char *text);

/* What print_text() would return, for laying out columns. */
size_t text_width(const char *text);

/* print_text(), and then spaces up to width. */
void print_padded(FILE *out, const char *text, size_t width);

/* A JSON string with its quotes, or null for NULL. A byte that is not UTF-8 becomes U+FFFD.
 * "<" is escaped, so the result is also safe inside an HTML script element. */
void print_json(FILE *out, const char *text);

/* Collects what is printed to a stream. */
struct printed_text {
	FILE *stream;
	char *bytes;
	size_t size;
};

FILE *printed_text_begin(struct printed_text *text);

/* Returns the bytes, to free(). A zero byte follows them. */
char *printed_text_end(struct printed_text *text);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
