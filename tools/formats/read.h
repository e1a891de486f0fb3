/* Turns a file of any kind that tells of generated code into events. */
#ifndef TOOLS_FORMATS_READ_H
#define TOOLS_FORMATS_READ_H

#include "runtimes/events.h"
#include "tools/support/file-kind.h"
#include "tools/target/stdio-buffers.h"

/* The kinds that runtimes write. */
static inline bool is_runtime_file(enum file_kind kind)
{
	return kind == FILE_JITDUMP || kind == FILE_PERF_MAP || kind == FILE_LOG;
}

/* Reads one of those. unwritten may be NULL. fd stays the caller's. Returns EXIT_SUCCESS, after a
 * warning if the file was cut or damaged, or EXIT_FAILURE after a message. */
int read_events(int fd, enum file_kind kind, const char *path,
		const struct stdio_buffers *unwritten, const struct event_sink *sink);

#endif
