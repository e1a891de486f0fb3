#include "tools/support/line-reader.h"

#include "runtimes/support/parse.h"
#include "tools/support/progress.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 18 };

void line_reader_init(struct line_reader *reader, int fd, const char *path)
{
	struct stat file = {0};

	fstat(fd, &file);
	*reader = (struct line_reader){.fd = fd, .path = path, .file_size = file.st_size};
	ARRAY_RESERVE(&reader->buffer, CHUNK_SIZE);
}

/* Returns the first newline in what it has read, or NULL. */
static char *fill(struct line_reader *reader, uint64_t offset, size_t size)
{
	reader->buffer.count = reader->used = 0;
	reader->buffer_offset = offset;

	ssize_t got = pread(reader->fd, ARRAY_RESERVE(&reader->buffer, size), size, (off_t)offset);

	if (got < 0)
		reader->has_failed = failure("cannot read %s: %s", reader->path, strerror(errno));
	else
		reader->buffer.count = got;
	progress("Reading", reader->path, offset, reader->file_size);

	char *text = reader->buffer.items;

	size = reader->buffer.count;
	if (!reader->terminator)
		reader->terminator =
			!memchr(text, '\n', size) && memchr(text, '\r', size) ? '\r' : '\n';
	reader->has_zeros = memchr(text, '\0', size);
	return memchr(text, reader->terminator, size);
}

/* Has the buffer start with the next line, and returns its end. A long line is measured before it
 * is given any memory. */
static char *refill(struct line_reader *reader)
{
	uint64_t start = reader->buffer_offset + reader->used, size = 0;
	char *end;

	do {
		end = fill(reader, start + size, CHUNK_SIZE);
		size += end ? (size_t)(end - reader->buffer.items) : reader->buffer.count;
	} while (!end && reader->buffer.count && size <= LIMIT_LINE_SIZE);
	if (size > LIMIT_LINE_SIZE) {
		reader->has_failed =
			failure("%s: line %" PRIu64 " is longer than the limit of %d bytes",
				reader->path, reader->number + 1, LIMIT_LINE_SIZE);
		return NULL;
	}
	if (end && reader->buffer_offset != start)
		end = fill(reader, start, size + 1);
	reader->cut_offset = start;
	reader->cut_size = end ? 0 : size;
	return end;
}

static bool take_line(struct line_reader *reader)
{
	char *end = memchr(reader->buffer.items + reader->used, reader->terminator,
			   reader->buffer.count - reader->used)
			    ?: refill(reader);

	if (!end)
		return false;

	char *line = reader->buffer.items + reader->used;

	reader->used = end + 1 - reader->buffer.items;
	while (end > line && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	reader->line = line + (reader->number++ ? 0 : byte_order_mark_size(line));
	reader->line_end = end;
	return true;
}

bool line_reader_next(struct line_reader *reader)
{
	static const char zeros[4];

	while (take_line(reader)) {
		if (!reader->has_zeros ||
		    !memmem(reader->line, reader->line_end - reader->line, zeros, sizeof zeros))
			return true;
		line_reader_note_damage(reader);
	}
	return false;
}

int line_reader_finish(struct line_reader *reader)
{
	free(reader->buffer.items);
	progress_clear();
	if (reader->has_failed)
		return EXIT_FAILURE;
	losses_warn(&reader->losses, reader->path, "line",
		    reader->cut_size ? reader->number + 1 : 0);
	return EXIT_SUCCESS;
}
