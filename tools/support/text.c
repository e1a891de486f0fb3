#include "tools/support/text.h"

#include "runtimes/support/allocate.h"

#include <stdbool.h>
#include <string.h>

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

static void print_json_bytes(FILE *out, const char *bytes, size_t size)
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

FILE *printed_text_begin(struct printed_text *text)
{
	text->stream = open_memstream(&text->bytes, &text->size);
	if (!text->stream)
		out_of_memory();
	return text->stream;
}

char *printed_text_end(struct printed_text *text)
{
	if (fclose(text->stream) != 0)
		out_of_memory();
	return text->bytes;
}

char *printable_text(const char *text)
{
	struct printed_text shown;

	print_text(printed_text_begin(&shown), text);
	return printed_text_end(&shown);
}
