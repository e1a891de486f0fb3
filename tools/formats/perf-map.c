#include "tools/formats/perf-map.h"

#include "runtimes/dialects/labels.h"
#include "runtimes/support/parse.h"
#include "tools/support/line-reader.h"

#include <unistd.h>

/* Returns false if the line is damaged. With no sink, that is all that it does. */
static bool read_line(char *line, const struct event_sink *sink)
{
	enum { PADDED_SIZE = sizeof "0x0123456789abcdef " - 1 };
	struct runtime_code code;
	struct label label = {0};

	line += strspn(line, " \t");
	if (!*line)
		return true;
	if (!take_hex_field(&line, &label.start))
		return false;
	label.text = line;
	if (!take_hex_field(&label.text, &label.size))
		return false;
	if (!is_code_range(label.start, label.size))
		return label.size == 0;
	label.has_padded_size = label.text - line == PADDED_SIZE && after_prefix(line, "0x0000");
	if (sink) {
		describe_labelled_code(&code, &label);
		EMIT(sink, EVENT_CODE, .code = &code);
	}
	return true;
}

/* False unless all of the text is whole lines of a map. */
static bool read_lines(char *text, size_t size, const struct event_sink *sink)
{
	for (char *end; size; size -= end + 1 - text, text = end + 1) {
		if (!(end = memchr(text, '\n', size)))
			return false;
		*end = '\0';

		bool is_whole = strlen(text) == (size_t)(end - text) && read_line(text, sink);

		*end = '\n';
		if (!is_whole)
			return false;
	}
	return true;
}

static bool read_unwritten(const struct line_reader *reader, const struct unwritten_bytes *buffer,
			   const struct event_sink *sink)
{
	size_t size = reader->cut_size + buffer->size;
	char *rest = reallocate(NULL, size, 1);

	memcpy(rest + reader->cut_size, buffer->bytes, buffer->size);

	bool follows = pread(reader->fd, rest, reader->cut_size, (off_t)reader->cut_offset) ==
			       (ssize_t)reader->cut_size &&
		       read_lines(rest, size, NULL);

	if (follows)
		read_lines(rest, size, sink);
	free(rest);
	return follows;
}

/* Any one line would finish a cut label, so only a buffer that is alone in fitting is believed. */
static void find_unwritten(struct line_reader *reader, const struct stdio_buffers *unwritten,
			   const struct event_sink *sink)
{
	const struct unwritten_bytes *found = NULL;

	for (size_t i = 0; i < unwritten->list.count; i++) {
		if (!read_unwritten(reader, &unwritten->list.items[i], NULL))
			continue;
		if (found)
			return;
		found = &unwritten->list.items[i];
	}
	if (found && read_unwritten(reader, found, sink))
		reader->cut_size = 0;
}

int perf_map_read(int fd, const char *path, const struct stdio_buffers *unwritten,
		  const struct event_sink *sink)
{
	struct line_reader reader;

	line_reader_init(&reader, fd, path);
	while (line_reader_next(&reader))
		if (!read_line(reader.line, sink))
			line_reader_note_damage(&reader);
	if (unwritten && !reader.has_failed)
		find_unwritten(&reader, unwritten, sink);
	return line_reader_finish(&reader);
}
