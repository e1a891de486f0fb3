/* UTF-8, UTF-16's surrogates, and the characters that a terminal only shows. Async-signal-safe. */
#ifndef DWARFGEN_BASE_UTF8_H
#define DWARFGEN_BASE_UTF8_H

#include "dwarfgen/base/basics.h"

enum { LAST_CHARACTER = 0x10ffff, REPLACEMENT_CHARACTER = 0xfffd, LONGEST_UTF8 = 4 };
enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES_OF_A_KIND = 0x400 };

static inline bool is_high_surrogate(uint32_t unit)
{
	return unit - HIGH_SURROGATE < SURROGATES_OF_A_KIND;
}

static inline bool is_low_surrogate(uint32_t unit)
{
	return unit - LOW_SURROGATE < SURROGATES_OF_A_KIND;
}

static inline bool is_surrogate(uint32_t unit)
{
	return is_high_surrogate(unit) || is_low_surrogate(unit);
}

static inline uint32_t join_surrogates(uint32_t high, uint32_t low)
{
	return 0x10000 + (high - HIGH_SURROGATE) * SURROGATES_OF_A_KIND + (low - LOW_SURROGATE);
}

/* Returns the end of its bytes. */
static inline char *encode_utf8(char *out, uint32_t character)
{
	static const uint8_t leads[LONGEST_UTF8] = {0, 0xc0, 0xe0, 0xf0};
	unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	*out++ = (char)(leads[more] | character >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return out;
}

/* Decodes the character at bytes, where size is at least 1. Returns its bytes, or 0 if invalid.
 * A surrogate is invalid, but is decoded. It reads nothing behind a NUL. */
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
	*character = value;
	return value < smallest[length] || value > LAST_CHARACTER || is_surrogate(value) ? 0
											 : length;
}

static inline bool is_printable(uint32_t character)
{
	bool is_control = character < 0x20 || (character >= 0x7f && character <= 0x9f);
	bool breaks_or_reorders = (character >= 0x2028 && character <= 0x202e) ||
				  (character >= 0x2066 && character <= 0x2069);

	return !is_control && !breaks_or_reorders;
}

#endif
