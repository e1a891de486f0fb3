#include "tools/formats/read.h"

#include "runtimes/log-format.h"
#include "tools/formats/jitdump.h"
#include "tools/formats/perf-map.h"
#include "tools/support/line-reader.h"

#include <sys/stat.h>

static int read_log(int fd, const char *path, const struct event_sink *sink)
{
	const struct log_format *format = file_log_format(fd);
	struct problem doubt = {0};
	struct line_reader lines;
	struct stat file;

	if (!format)
		return failure("%s has changed while it was being read", path);

	void *reader = format->create(sink, fstat(fd, &file) == 0 ? file.st_mtime : 0);

	line_reader_init(&lines, fd, path);
	while (line_reader_next(&lines))
		if (!format->read_line(reader, lines.line, lines.line_end))
			line_reader_note_damage(&lines);
	format->finish(reader, &doubt);
	if (*doubt.text)
		warning("%s %s", path, doubt.text);
	return line_reader_finish(&lines);
}

int read_events(int fd, enum file_kind kind, const char *path,
		const struct stdio_buffers *unwritten, const struct event_sink *sink)
{
	if (kind == FILE_LOG)
		return read_log(fd, path, sink);
	if (kind == FILE_JITDUMP)
		return jitdump_read(fd, path, unwritten, sink);
	return perf_map_read(fd, path, unwritten, sink);
}
