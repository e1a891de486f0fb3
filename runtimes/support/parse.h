/* Small steps that several readers take. */
#ifndef RUNTIMES_SUPPORT_PARSE_H
#define RUNTIMES_SUPPORT_PARSE_H

#include "dwarfgen/base/reader.h"

#include <ctype.h>
#include <stdlib.h>

/* A string with its zero byte, or NULL. */
static inline const char *take_string(struct reader *in)
{
	return (const char *)reader_take(in, strnlen((const char *)in->at, reader_left(in)) + 1);
}

/* What follows the prefix, or NULL. As with strchr(), it is as writable as the text is. */
static inline char *after_prefix(const char *text, const char *prefix)
{
	size_t size = strlen(prefix);

	return *text == *prefix && strncmp(text, prefix, size) == 0 ? (char *)text + size : NULL;
}

/* 0 if the text opens with none. */
static inline size_t byte_order_mark_size(const char *text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	return after_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
}

/* A hexadecimal number, with or without "0x", and the blanks after it. */
static inline bool take_hex_field(char **text, uint64_t *value)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	*value = strtoull(*text, text, 16);
	if (**text && !isblank((unsigned char)**text))
		return false;
	*text += strspn(*text, " \t");
	return true;
}

#endif
