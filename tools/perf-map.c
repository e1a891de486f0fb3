#include "tools/perf-map.h"

#include "tools/file-kind.h"
#include "tools/progress.h"
#include "tools/read-losses.h"
#include "tools/runtime-labels.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

static const char blanks[] = " \t";

/* Takes a number, with or without "0x", and the blanks after it. */
static bool take_number(char **text, uint64_t *value)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	*value = strtoull(*text, text, 16);
	if (**text && !isblank((unsigned char)**text))
		return false;
	*text += strspn(*text, blanks);
	return true;
}

/* Returns false if the line is damaged. */
static bool read_line(char *line, const struct runtime_handler *handler)
{
	struct runtime_code code;
	uint64_t start, size;

	line += strspn(line, blanks);
	if (!*line)
		return true;
	if (!take_number(&line, &start) || !take_number(&line, &size))
		return false;
	if (!is_code_range(start, size))
		return size == 0;
	describe_labelled_code(&code, start, size, line);
	handler->code(handler->context, &code);
	return true;
}

int perf_map_read(FILE *in, const char *path, const struct runtime_handler *handler)
{
	struct read_losses losses = {0};
	struct stat file = {0};
	uint64_t number = 1, done = 0;
	char *line = NULL;
	size_t capacity = 0;
	ssize_t size;

	fstat(fileno(in), &file);
	/* A line with no end may have lost part of its name. */
	for (; (size = getline(&line, &capacity, in)) > 0 && line[size - 1] == '\n'; number++) {
		progress("Reading", path, done += size, file.st_size);
		while (size && isspace((unsigned char)line[size - 1]))
			line[--size] = '\0';
		if (!read_line(line + (number == 1 ? byte_order_mark_size(line) : 0), handler))
			losses_add(&losses, number);
	}

	int status = feof(in) ? EXIT_SUCCESS : failure("cannot read %s: %s", path, strerror(errno));

	if (status == EXIT_SUCCESS)
		losses_warn(&losses, path, "line", size > 0 ? number : 0);
	free(line);
	return status;
}
