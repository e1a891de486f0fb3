/* How the formats name kinds, functions and places. */
#include "tools/report-output.h"

#include "tools/terms.h"
#include "tools/text.h"

#include <string.h>

const char *tick_kind_term(uint32_t kind)
{
	static const char *const terms[] = {"native", "garbage collector", "unknown"};

	return kind < TICK_NATIVE ? kind_term(kind) : terms[kind - TICK_NATIVE];
}

char *format_place(const struct report_function *function, uint32_t line, uint32_t column)
{
	if (!function->file || function->origin == ORIGIN_LIBRARY)
		return copy_string("");
	if (function->origin == ORIGIN_SYMBOL)
		return format_string(*function->file == '[' ? "%s" : "[%s]",
				     basename(function->file));
	if (!line)
		return copy_string(function->file);
	return column ? format_string("%s:%u:%u", function->file, line, column)
		      : format_string("%s:%u", function->file, line);
}

void print_function(const struct report_function *function, uint32_t line, uint32_t column)
{
	char *place = format_place(function, line, column);

	print_text(stdout, function->name);
	fputs(*place ? "  " : "", stdout);
	print_text(stdout, place);
	free(place);
}
