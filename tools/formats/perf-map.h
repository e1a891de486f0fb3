/* Reads a perf map, one line at a time: "START SIZE LABEL", with both numbers in hexadecimal.
 *
 * A cut or damaged file gives its whole lines and one warning. */
#ifndef TOOLS_FORMATS_PERF_MAP_H
#define TOOLS_FORMATS_PERF_MAP_H

#include "runtimes/events.h"
#include "tools/target/stdio-buffers.h"

/* unwritten, which may be NULL, is searched for the lines that follow the file's. path is for
 * messages and progress. Returns EXIT_SUCCESS, or EXIT_FAILURE after a message. */
int perf_map_read(int fd, const char *path, const struct stdio_buffers *unwritten,
		  const struct event_sink *sink);

#endif
