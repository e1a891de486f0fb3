#include "tools/formats/perf-map.h"

#include "runtimes/support/parse.h"
#include "tools/formats/labels.h"
#include "tools/support/line-reader.h"

/* Returns false if the line is damaged. */
static bool read_line(char *line, char *end, const struct runtime_handler *handler)
{
	struct runtime_code code;
	uint64_t start, size;

	while (end > line && isspace((unsigned char)end[-1]))
		*--end = '\0';
	line += strspn(line, " \t");
	if (!*line)
		return true;
	if (!take_hex_field(&line, &start) || !take_hex_field(&line, &size))
		return false;
	if (!is_code_range(start, size))
		return size == 0;
	describe_labelled_code(&code, start, size, line);
	handler->code(handler->context, &code);
	return true;
}

int perf_map_read(int fd, const char *path, const struct runtime_handler *handler)
{
	struct line_reader reader;

	line_reader_init(&reader, fd, path);
	while (line_reader_next(&reader))
		if (!read_line(reader.line, reader.line_end, handler))
			line_reader_note_damage(&reader);
	return line_reader_finish(&reader);
}
