/* Reads a regular file line by line, in memory that grows only with its longest line. */
#ifndef TOOLS_SUPPORT_LINE_READER_H
#define TOOLS_SUPPORT_LINE_READER_H

#include "runtimes/support/allocate.h"
#include "tools/support/read-losses.h"

enum { LIMIT_LINE_SIZE = 1 << 30 }; /* A log may have a script's source in one line. */

struct line_reader {
	/* Without its end, the blanks before that, and the file's byte order mark. It may be
	 * changed, and a zero byte follows it. */
	char *line, *line_end;
	uint64_t number; /* Of that line, from 1. */

	int fd;
	const char *path;
	ARRAY(char) buffer;
	uint64_t buffer_offset, file_size;
	size_t used; /* Of the buffer. */
	struct read_losses losses;
	uint64_t cut_offset, cut_size; /* Of a last line that has no end. */
	char terminator;	       /* LF, or CR in a file that opens with no LF. */
	bool has_zeros, has_failed;
};

/* Starts at the file's first byte. fd stays the caller's. path is for messages and progress. */
void line_reader_init(struct line_reader *reader, int fd, const char *path);

/* False at the end, or after a message. A last line with no newline counts as cut, and is left out.
 * So is a line with a run of zeros, as damaged: that is what a crash leaves of a file's pages. */
bool line_reader_next(struct line_reader *reader);

static inline void line_reader_note_damage(struct line_reader *reader)
{
	losses_add(&reader->losses, reader->number);
}

/* Gives one warning for all damage and for a cut, and frees the reader. Returns an exit status. */
int line_reader_finish(struct line_reader *reader);

#endif
