#include "jitreg/debugger/breakpoint-filter.h"

#include "dwarfgen/image/lines.h"

/* A breakpoint on "run" may also mean "Job::run" or "run(int)". */
static bool name_matches(const struct wish *wish, const char *name)
{
	size_t length = strnlen(wish->text, WISH_TEXT_SIZE);

	for (;;) {
		if (!strncmp(name, wish->text, length) &&
		    (length == WISH_TEXT_SIZE || !name[length] || name[length] == '('))
			return true;
		name = strstr(name, "::");
		if (!name)
			return false;
		name += 2;
	}
}

static bool has_name(const struct wish *wish, const struct function *function)
{
	const struct function_note *note = function_note(function);

	for (uint32_t i = 0; i < note->inline_count; i++)
		if (name_matches(wish, function_string(function, inline_notes(note)[i].name)))
			return true;
	return name_matches(wish, function_name(function));
}

static bool file_matches(const struct wish *wish, const struct function *function, uint32_t inlined)
{
	const char *file = function_file(function, note_file(function_note(function), inlined));
	const char *slash = file ? strrchr(file, '/') : NULL;

	return file && !strncmp(slash ? slash + 1 : file, wish->text, WISH_TEXT_SIZE);
}

static bool take_line(struct wish *wish, const struct function *function, uint32_t inlined,
		      uint32_t line)
{
	if (line < wish->line || line > wish->last_line || !file_matches(wish, function, inlined))
		return false;
	wish->last_line = line;
	return true;
}

static bool has_line(struct wish *wish, const struct function *function)
{
	const struct function_note *note = function_note(function);
	struct line_cursor cursor = lines_of(function);
	struct jitreg_position position;
	bool found = false;

	while (lines_next(&cursor, &position))
		found |= take_line(wish, function, position.inlined, position.line);
	/* lldb also breaks on the line of an inlined call, which need not have a position. */
	for (uint32_t i = 0; i < note->inline_count; i++)
		found |= inline_notes(note)[i].call_line == wish->line &&
			 file_matches(wish, function, inline_notes(note)[i].parent);
	return found;
}

bool wish_matches(struct wish *wish, const struct function *function)
{
	switch (wish->kind) {
	case WISH_NAME:
		return has_name(wish, function);
	case WISH_LINE:
		return has_line(wish, function);
	default:
		return wish->address - function->start < function->size;
	}
}
