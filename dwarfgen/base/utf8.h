/* Which of a name's bytes are characters that a terminal only shows. Async-signal-safe. */
#ifndef DWARFGEN_BASE_UTF8_H
#define DWARFGEN_BASE_UTF8_H

#include "dwarfgen/base/basics.h"

enum { LAST_CHARACTER = 0x10ffff };

/* Decodes the character at bytes, where size is at least 1. Returns its bytes, or 0 if invalid.
 * It reads nothing behind a NUL. */
static inline size_t decode_utf8(const char *bytes, size_t size, uint32_t *character)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	uint8_t first = (uint8_t)bytes[0];

	*character = first;
	if (first < 0x80)
		return 1;

	size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
	uint32_t value = first & (0x7f >> length);

	if (first < 0xc0 || first >= 0xf8 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}

	bool is_surrogate = value >= 0xd800 && value <= 0xdfff;

	*character = value;
	return value < smallest[length] || value > LAST_CHARACTER || is_surrogate ? 0 : length;
}

static inline bool is_printable(uint32_t character)
{
	bool is_control = character < 0x20 || (character >= 0x7f && character <= 0x9f);
	bool breaks_or_reorders = (character >= 0x2028 && character <= 0x202e) ||
				  (character >= 0x2066 && character <= 0x2069);

	return !is_control && !breaks_or_reorders;
}

#endif
