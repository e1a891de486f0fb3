#include "jitreg/debugger/breakpoint-filter.h"

#include "dwarfgen/image/lines.h"
#include "dwarfgen/image/names.h"

/* A mangled name spells out its last word, unless that is an operator or in the library. */
static bool mangled_name_matches(const struct change_filter *filter, const char *name)
{
	char text[FILTER_TEXT_SIZE + 1] = "";

	memcpy(text, filter->text, FILTER_TEXT_SIZE);
	if (text[FILTER_TEXT_SIZE - 1] || strstr(text, "operator") || strstr(text, "std::"))
		return true;
	text[strcspn(text, "(<[")] = '\0';

	const char *word = text + strlen(text);

	while (word > text && !strchr(":~ ", word[-1]))
		word--;
	return strstr(name, word);
}

/* A breakpoint on "run" may also mean "Job::run", "run<int>" or "run(int)". */
static bool name_matches(const struct change_filter *filter, const char *name)
{
	size_t length = strnlen(filter->text, FILTER_TEXT_SIZE);

	if (name_is_mangled(name))
		return mangled_name_matches(filter, name);
	for (;;) {
		if (!strncmp(name, filter->text, length) &&
		    (length == FILTER_TEXT_SIZE || strchr("(<", name[length])))
			return true;
		name = strstr(name, "::");
		if (!name)
			return false;
		name += 2;
	}
}

static bool has_name(const struct change_filter *filter, const struct function *function)
{
	const struct function_note *note = function_note(function);

	for (uint32_t i = 0; i < note->inline_count; i++)
		if (name_matches(filter, function_string(function, inline_notes(note)[i].name)))
			return true;
	return name_matches(filter, function_name(function)) ||
	       (note->has_linkage_name &&
		name_matches(filter, function_name(function) + function_symbol_offset(function)));
}

static bool file_matches(const struct change_filter *filter, const struct function *function,
			 uint32_t inlined)
{
	const char *file = function_file(function, note_file(function_note(function), inlined));
	const char *slash = file ? strrchr(file, '/') : NULL;

	return file && !strncmp(slash ? slash + 1 : file, filter->text, FILTER_TEXT_SIZE);
}

/* A breakpoint on a line with no code moves on, but not into a function that starts below it. */
static bool line_matches(const struct change_filter *filter, const struct function *function,
			 const struct jitreg_position *position)
{
	const struct function_note *note = function_note(function);
	uint32_t first_line =
		position->inlined ? inline_notes(note)[position->inlined - 1].line : note->line;

	return position->line >= filter->line && position->line <= filter->last_line &&
	       (position->line == filter->line || first_line <= filter->line) &&
	       file_matches(filter, function, position->inlined);
}

static bool has_line(const struct change_filter *filter, const struct function *function)
{
	const struct function_note *note = function_note(function);
	struct line_cursor cursor = lines_of(function);
	struct jitreg_position position;

	while (lines_next(&cursor, &position))
		if (line_matches(filter, function, &position))
			return true;
	/* lldb also breaks on the line of an inlined call, which need not have a position. */
	for (uint32_t i = 0; i < note->inline_count; i++)
		if (inline_notes(note)[i].call_line == filter->line &&
		    file_matches(filter, function, inline_notes(note)[i].parent))
			return true;
	return false;
}

bool filter_matches(const struct change_filter *filter, const struct function *function)
{
	return filter->kind == FILTER_NAME
		       ? has_name(filter, function)
		       : filter->kind == FILTER_LINE && has_line(filter, function);
}
