/* An output file that appears whole or not at all: it is written under another name, and then
 * renamed. A device or a pipe is written in place. Only one may be open at a time. */
#ifndef TOOLS_SUPPORT_WHOLE_FILE_H
#define TOOLS_SUPPORT_WHOLE_FILE_H

#include <stdbool.h>
#include <stdio.h>

struct whole_file {
	FILE *stream;
	const char *path;
	char *target, *temporary; /* NULL if it is written in place. */
};

/* Returns false after a message. */
bool whole_file_open(struct whole_file *file, const char *path);

/* Keeps the file only if status is EXIT_SUCCESS. Returns that, or EXIT_FAILURE after a message. */
int whole_file_close(struct whole_file *file, int status);

#endif
