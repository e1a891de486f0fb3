/* How the formats name kinds, functions and places. */
#include "tools/commands/report/output.h"

#include "tools/support/terms.h"
#include "tools/support/text.h"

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
		return format_library(function->file);
	if (!line)
		return copy_string(function->file);
	return column ? format_string("%s:%u:%u", function->file, line, column)
		      : format_string("%s:%u", function->file, line);
}

/* Leaves "<...>" and "(...)" of the outermost brackets, or NULL if they do not pair up. */
static char *without_bracketed_text(const char *name)
{
	static const char ellipsis[] = "...";
	char *result = allocate(strlen(name) + 1, sizeof ellipsis), *out = result;
	int depth = 0;

	for (; *name && depth >= 0; name++) {
		depth -= *name == '>' || *name == ')';
		if (!depth)
			*out++ = *name;
		if ((*name == '<' || *name == '(') && !depth++ && name[1] != ')')
			out = stpcpy(out, ellipsis);
	}
	if (!depth)
		return result;
	free(result);
	return NULL;
}

char *format_short_name(const struct report_function *function, size_t width)
{
	const char *name = function->name;
	/* The brackets in an operator's name are no brackets. */
	bool is_shortened = function->origin == ORIGIN_SYMBOL && strlen(name) > width &&
			    !strstr(name, "operator");
	char *result = is_shortened ? without_bracketed_text(name) : NULL;

	if (!result)
		return copy_string(name);

	/* Only the name of a template function starts with a return type. */
	const char *parameters = strstr(result, ">(");
	const char *space = parameters ? memrchr(result, ' ', parameters - result) : NULL;

	if (space)
		memmove(result, space + 1, strlen(space + 1) + 1);
	return result;
}

void print_function(const struct report_function *function, uint32_t line, uint32_t column)
{
	char *place = format_place(function, line, column);

	print_text(stdout, function->name);
	fputs(*place ? "  " : "", stdout);
	print_text(stdout, place);
	free(place);
}
