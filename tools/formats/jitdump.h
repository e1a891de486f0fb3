/* Reads a jitdump, one record at a time, with the ways in which V8 and CPython depart from perf's
 * specification. Unknown records are skipped. A cut or damaged file gives its whole records and one
 * warning. */
#ifndef TOOLS_FORMATS_JITDUMP_H
#define TOOLS_FORMATS_JITDUMP_H

#include "tools/code/runtime-code.h"
#include "tools/target/stdio-buffers.h"

#include <sys/types.h>

/* The process that wrote a jitdump, or 0 if its header is not there. */
pid_t jitdump_pid(int fd);

/* Runtimes buffer this file, so its newest records are only in their memory: unwritten, which may
 * be NULL, is searched for them. path is for messages and progress. fd is at the file's start, and
 * stays open. Returns EXIT_SUCCESS, or EXIT_FAILURE after a message. */
int jitdump_read(int fd, const char *path, const struct stdio_buffers *unwritten,
		 const struct runtime_handler *handler);

#endif
