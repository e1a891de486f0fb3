/* Writes users' text so that it stays text, whatever bytes it holds. */
#ifndef TOOLS_SUPPORT_TEXT_H
#define TOOLS_SUPPORT_TEXT_H

#include "dwarfgen/base/utf8.h"

#include <stdio.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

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

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
