/* The columns of a record in a V8 log. Commas separate them; V8 escapes those in text. */
#ifndef RUNTIMES_V8_LOG_FIELDS_H
#define RUNTIMES_V8_LOG_FIELDS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Part of a record, still escaped. Reading takes from its front. */
struct v8_text {
	const char *at, *end;
};

struct v8_record {
	struct v8_text rest; /* The columns not yet read. at is past end after the last one. */
	bool is_damaged;     /* A column that was asked for was missing or malformed. */
};

static inline size_t v8_text_size(struct v8_text text)
{
	return text.end - text.at;
}

static inline bool v8_text_is(struct v8_text text, const char *word)
{
	return v8_text_size(text) == strlen(word) && memcmp(text.at, word, strlen(word)) == 0;
}

static inline bool v8_take(struct v8_text *text, char letter)
{
	if (text->at >= text->end || *text->at != letter)
		return false;
	text->at++;
	return true;
}

static inline bool v8_has_column(const struct v8_record *record)
{
	return record->rest.at <= record->rest.end;
}

/* Decimal, perhaps negative, or hexadecimal after "0x". Takes nothing if there is no number. */
bool v8_take_number(struct v8_text *text, uint64_t *value);

/* Takes ":LINE:COLUMN" from the back, if it is there. */
bool v8_take_position(struct v8_text *text, uint32_t *line, uint32_t *column);

/* One UTF-16 unit of a JavaScript string, or one byte of other text. text is not empty. */
uint32_t v8_take_unit(struct v8_text *text);

/* The columns up to the last "FILE:LINE:COLUMN" that an address follows, as one: the name of a
 * function may hold commas. Takes nothing if there is none. */
bool v8_take_function_label(struct v8_record *record, struct v8_text *label);

struct v8_text v8_column(struct v8_record *record);
uint64_t v8_number_column(struct v8_record *record);

/* In nanoseconds. A malformed time is 0, and no damage. */
static inline uint64_t v8_time_column(struct v8_record *record)
{
	struct v8_text column = v8_column(record);
	uint64_t microseconds;

	return v8_take_number(&column, &microseconds) ? microseconds * 1000 : 0;
}

/* Takes the next column only if it is a number after "0x". */
bool v8_take_address_column(struct v8_record *record, uint64_t *address);

/* UTF-8 and UTF-16 both escape a unit below 256 as \xNN, so the record decides which one a column
 * is. The names of JavaScript functions are not escaped at all. */
enum v8_encoding { V8_UTF8, V8_UTF16, V8_UNESCAPED };

/* The text in UTF-8, for the caller to free. It is cut at the library's limit for strings. */
char *v8_unescape(struct v8_text text, enum v8_encoding encoding);

#endif
