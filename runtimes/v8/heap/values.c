#include "runtimes/v8/heap/values.h"

#include "runtimes/v8/heap/functions.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { MOST_SHOWN = 8, LONGEST_STRING = 60, MOST_ARGUMENTS = 1 << 20 };
enum { NUMBER_VALUE = 8, ODDBALL_NAME = 16, SYMBOL_NAME = 16, JS_ARRAY_LENGTH = 24 };

/* With the fewest digits that give the same number again. */
static char *describe_number(double number)
{
	char text[32];

	if (isnan(number))
		return copy_string("NaN");
	if (isinf(number))
		return copy_string(number < 0 ? "-Infinity" : "Infinity");
	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof text, "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}
	return copy_string(text);
}

static char *describe_string(struct heap *heap, struct object string)
{
	static const char special[] = "\"\\\n\r\t", escapes[] = "\"\\nrt";
	char *contents = string_read(heap, string, LONGEST_STRING);
	text_buffer escaped = {0};

	if (!contents)
		return copy_string("[String]");
	for (const char *at = contents; *at; at++) {
		const char *found = strchr(special, *at);

		if (found)
			ARRAY_PUSH(&escaped, '\\');
		ARRAY_PUSH(&escaped, found ? escapes[found - special] : *at);
	}
	ARRAY_PUSH(&escaped, '\0');

	char *text = format_string("\"%s\"%s", escaped.items,
				   string_length(heap, string) > LONGEST_STRING ? "..." : "");

	free(escaped.items);
	free(contents);
	return text;
}

/* Frees name, which may be NULL. */
static char *surround(const char *before, char *name, const char *after)
{
	char *text = format_string("%s%s%s", before, name ? name : "", after);

	free(name);
	return text;
}

/* NULL if the value is not known. */
static char *describe_value(struct heap *heap, uint64_t value)
{
	enum { BIG_INTEGER_TYPE = 129, FIRST_RECEIVER_TYPE = 1040 };
	const struct layout *layout = &heap->layout;
	struct object object = object_of(heap, value);
	uint64_t shared = closure_shared(heap, value);
	double number;

	if (is_small_integer(value))
		return format_string("%d", small_integer(value));
	if (is_string(object))
		return describe_string(heap, object);
	if (object.type == layout->types.heap_number &&
	    memory_read(heap->memory, object.address + NUMBER_VALUE, &number, sizeof number))
		return describe_number(number);
	if (object.type == layout->types.oddball)
		return string_read(heap, object_at(heap, object.address + ODDBALL_NAME),
				   LONGEST_STRING);
	if (object.type == layout->types.symbol)
		return surround("Symbol(",
				string_read(heap, object_at(heap, object.address + SYMBOL_NAME),
					    LONGEST_STRING),
				")");
	if (object.type == BIG_INTEGER_TYPE)
		return copy_string("[BigInt]");
	if (shared) {
		char *name = shared_name(heap, shared);

		return surround(name && *name ? "[Function " : "[Function", name, "]");
	}
	if (object.type == layout->types.array) {
		uint64_t length = heap_word(heap, object.address + JS_ARRAY_LENGTH);

		return is_small_integer(length)
			       ? format_string("[Array(%d)]", small_integer(length))
			       : copy_string("[Array]");
	}
	return object.type >= FIRST_RECEIVER_TYPE ? copy_string("[Object]") : NULL;
}

char *describe_arguments(struct heap *heap, uint64_t frame)
{
	uint64_t count = heap_word(heap, frame + FRAME_ARGUMENT_COUNT) - 1, value;

	if (count > MOST_ARGUMENTS)
		return NULL;

	char *text = copy_string("");

	for (uint64_t i = 0; i < count && i < MOST_SHOWN; i++) {
		char *described =
			memory_u64(heap->memory, frame + FRAME_ARGUMENTS + (i + 1) * WORD, &value)
				? describe_value(heap, value)
				: NULL;

		text = surround("", surround("", text, i ? ", " : ""), described ? described : "?");
		free(described);
	}
	return count > MOST_SHOWN ? surround("", text, ", ...") : text;
}
