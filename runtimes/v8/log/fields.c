#include "runtimes/v8/log/fields.h"

#include "dwarfgen/base/basics.h"
#include "dwarfgen/base/utf8.h"
#include "dwarfgen/image/description.h"
#include "runtimes/support/allocate.h"

/* Each digit's value plus one. Ticks are mostly hexadecimal digits, on which branches fail. */
static const uint8_t digits[256] = {
	['0'] = 1,  2,	3,  4,	5,  6,	7, 8, 9, 10, /* Decimal. */
	['A'] = 11, 12, 13, 14, 15, 16,		     /* Escapes. */
	['a'] = 11, 12, 13, 14, 15, 16,		     /* Addresses. */
};

static inline bool take_digits(struct v8_text *text, unsigned base, size_t most, uint64_t *value)
{
	const char *at = text->at;
	uint64_t sum = 0;

	for (unsigned digit; at < text->end && (digit = digits[(uint8_t)*at] - 1) < base; at++)
		sum = sum * base + digit;
	if (at == text->at || (size_t)(at - text->at) > most)
		return false;
	text->at = at;
	*value = sum;
	return true;
}

bool v8_take_number(struct v8_text *text, uint64_t *value)
{
	struct v8_text rest = *text;

	if (rest.end - rest.at > 2 && rest.at[0] == '0' && rest.at[1] == 'x') {
		rest.at += 2;
		if (!take_digits(&rest, 16, 16, value))
			return false;
	} else {
		bool is_negative = v8_take(&rest, '-');

		if (!take_digits(&rest, 10, 19, value))
			return false;
		*value = is_negative ? -*value : *value;
	}
	*text = rest;
	return true;
}

static bool take_last_number(struct v8_text *text, uint32_t *value)
{
	const char *colon = memrchr(text->at, ':', v8_text_size(*text));
	uint64_t number;

	if (!colon)
		return false;

	struct v8_text last = {colon + 1, text->end};

	if (!v8_take_number(&last, &number) || last.at != last.end)
		return false;
	*value = number <= UINT32_MAX ? number : 0;
	text->end = colon;
	return true;
}

bool v8_take_position(struct v8_text *text, uint32_t *line, uint32_t *column)
{
	struct v8_text rest = *text;
	uint32_t found_line, found_column;

	if (!take_last_number(&rest, &found_column) || !take_last_number(&rest, &found_line))
		return false;
	*text = rest;
	*line = found_line;
	*column = found_column;
	return true;
}

uint32_t v8_take_unit(struct v8_text *text)
{
	uint8_t first = *text->at++;

	if (first != '\\' || v8_take(text, '\\') || text->at == text->end)
		return first;
	if (v8_take(text, 'n'))
		return '\n';

	size_t length = *text->at == 'x' ? 2 : *text->at == 'u' ? 4 : 0;
	uint64_t unit;

	if (!length || v8_text_size(*text) <= length)
		return first;

	struct v8_text escape = {text->at + 1, text->at + 1 + length};

	if (!take_digits(&escape, 16, length, &unit) || escape.at != escape.end)
		return first;
	text->at = escape.end;
	return unit;
}

bool v8_take_function_label(struct v8_record *record, struct v8_text *label)
{
	struct v8_text text = record->rest;
	uint32_t line, column;

	while (text.at < text.end && (text.end = memrchr(text.at, ',', v8_text_size(text)))) {
		struct v8_text last = {memrchr(text.at, ',', v8_text_size(text)), text.end};

		last.at = last.at ? last.at : text.at;
		if (record->rest.end - text.end > 3 && memcmp(text.end, ",0x", 3) == 0 &&
		    v8_take_position(&last, &line, &column)) {
			*label = text;
			record->rest.at = text.end + 1;
			return true;
		}
	}
	return false;
}

struct v8_text v8_column(struct v8_record *record)
{
	struct v8_text column = record->rest;

	if (!v8_has_column(record)) {
		record->is_damaged = true;
		return (struct v8_text){column.end, column.end};
	}

	const char *comma = memchr(column.at, ',', v8_text_size(column));

	column.end = comma ? comma : column.end;
	record->rest.at = column.end + 1;
	return column;
}

/* Moves to the next column if rest is at the end of this one. */
static inline bool finish_column(struct v8_record *record, struct v8_text rest)
{
	while (rest.at < rest.end && *rest.at == ' ')
		rest.at++;
	if (rest.at < rest.end && *rest.at != ',')
		return false;
	record->rest.at = rest.at + 1;
	return true;
}

bool v8_take_address_column(struct v8_record *record, uint64_t *address)
{
	struct v8_text rest = record->rest;

	return v8_take(&rest, '0') && v8_take(&rest, 'x') && take_digits(&rest, 16, 16, address) &&
	       finish_column(record, rest);
}

uint64_t v8_number_column(struct v8_record *record)
{
	struct v8_text rest = record->rest;
	uint64_t value;

	if (v8_take_number(&rest, &value) && finish_column(record, rest))
		return value;
	record->is_damaged = true;
	v8_column(record);
	return 0;
}

/* Takes the unit's other half, if it is a surrogate that has one. */
static uint32_t finish_character(uint32_t unit, struct v8_text *text)
{
	struct v8_text rest = *text;
	uint32_t low = is_high_surrogate(unit) && rest.at < rest.end ? v8_take_unit(&rest) : 0;

	if (!is_low_surrogate(low))
		return is_surrogate(unit) ? REPLACEMENT_CHARACTER : unit;
	*text = rest;
	return join_surrogates(unit, low);
}

char *v8_unescape(struct v8_text text, enum v8_encoding encoding)
{
	/* No character is longer than its escape. */
	size_t room = min_u64(v8_text_size(text), LIMIT_STRING_SIZE - LONGEST_UTF8);
	char *result = allocate(room + LONGEST_UTF8 + 1, 1), *out = result;

	while (text.at < text.end && out < result + room) {
		bool is_escape = *text.at == '\\' && encoding != V8_UNESCAPED;
		uint32_t unit = is_escape ? v8_take_unit(&text) : (uint8_t)*text.at++;

		if (!unit)
			out = encode_utf8(out, REPLACEMENT_CHARACTER);
		else if (!is_escape || unit < (encoding == V8_UTF8 ? 0x100 : 0x80))
			*out++ = unit;
		else
			out = encode_utf8(out, finish_character(unit, &text));
	}
	return result;
}
