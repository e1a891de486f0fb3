#include "tools/text.h"

#include <stdbool.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xfffd, LAST_CHARACTER = 0x10ffff };

size_t decode_utf8(const char *bytes, size_t size, uint32_t *character)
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

static bool is_printable(uint32_t character)
{
	bool is_control = character < 0x20 || (character >= 0x7f && character <= 0x9f);
	bool breaks_or_reorders = (character >= 0x2028 && character <= 0x202e) ||
				  (character >= 0x2066 && character <= 0x2069);

	return !is_control && !breaks_or_reorders;
}

static void put(FILE *out, const char *bytes, size_t size)
{
	if (out)
		fwrite_unlocked(bytes, 1, size, out);
}

static size_t put_escaped_byte(FILE *out, uint8_t byte)
{
	int letter = byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte == '\t' ? 't' : 0;
	char escape[sizeof "\\xff"];
	int size = letter ? sprintf(escape, "\\%c", letter) : sprintf(escape, "\\x%02x", byte);

	put(out, escape, size);
	return size;
}

/* With no file, it only counts. */
size_t print_bytes(FILE *out, const char *bytes, size_t size)
{
	size_t width = 0;
	size_t written = 0;

	for (size_t at = 0; at < size;) {
		uint32_t character;
		size_t length = decode_utf8(bytes + at, size - at, &character);

		if (length && is_printable(character)) {
			at += length;
			width++;
			continue;
		}
		put(out, bytes + written, at - written);
		width += put_escaped_byte(out, (uint8_t)bytes[at]);
		written = ++at;
	}
	put(out, bytes + written, size - written);
	return width;
}

size_t print_text(FILE *out, const char *text)
{
	return print_bytes(out, text, strlen(text));
}

size_t text_width(const char *text)
{
	return print_text(NULL, text);
}

void print_padded(FILE *out, const char *text, size_t width)
{
	for (size_t column = print_text(out, text); column < width; column++)
		putc_unlocked(' ', out);
}

void print_json_bytes(FILE *out, const char *bytes, size_t size)
{
	size_t written = 0;

	putc_unlocked('"', out);
	for (size_t at = 0; at < size;) {
		uint32_t character;
		size_t length = decode_utf8(bytes + at, size - at, &character);
		bool is_quoting = character == '"' || character == '\\';

		if (length && is_printable(character) && !is_quoting && character != '<') {
			at += length;
			continue;
		}
		put(out, bytes + written, at - written);
		if (length && (is_quoting || character == '\n'))
			fprintf(out, "\\%c", is_quoting ? (int)character : 'n');
		else
			fprintf(out, "\\u%04x", length ? character : REPLACEMENT_CHARACTER);
		at += length ? length : 1;
		written = at;
	}
	put(out, bytes + written, size - written);
	putc_unlocked('"', out);
}

void print_json(FILE *out, const char *text)
{
	if (text)
		print_json_bytes(out, text, strlen(text));
	else
		fputs("null", out);
}
