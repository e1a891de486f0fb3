/* Reads a perf map, one line at a time: "START SIZE LABEL", with both numbers in hexadecimal.
 *
 * A cut or damaged file gives its whole lines and one warning. */
#ifndef TOOLS_FORMATS_PERF_MAP_H
#define TOOLS_FORMATS_PERF_MAP_H

#include "tools/code/runtime-code.h"

/* path is for messages and progress. Returns EXIT_SUCCESS, or EXIT_FAILURE after a message. */
int perf_map_read(int fd, const char *path, const struct runtime_handler *handler);

#endif
