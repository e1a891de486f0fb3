/* Reads a jitdump, one record at a time. Unknown records are skipped. A cut or damaged file gives
 * its whole records and one warning. */
#ifndef TOOLS_FORMATS_JITDUMP_H
#define TOOLS_FORMATS_JITDUMP_H

#include "runtimes/events.h"
#include "tools/target/stdio-buffers.h"

#include <sys/types.h>

struct jitdump;

/* The process that wrote a jitdump, or 0 if its header is not there. */
pid_t jitdump_pid(int fd);

/* Runtimes buffer this file, so its newest records are only in their memory: unwritten, which may
 * be NULL, is searched for them. path is for messages and progress. fd stays open. Returns
 * EXIT_SUCCESS, or EXIT_FAILURE after a message. */
int jitdump_read(int fd, const char *path, const struct stdio_buffers *unwritten,
		 const struct event_sink *sink);

/* The same in steps, to merge it with other events by time. NULL after a message. */
struct jitdump *jitdump_open(int fd, const char *path, const struct stdio_buffers *unwritten,
			     const struct event_sink *sink);
/* Gives the events that are not later than a time on the file's clock. */
void jitdump_read_until(struct jitdump *dump, uint64_t time);
/* Warns of the damage so far, and returns what jitdump_read() does. */
int jitdump_close(struct jitdump *dump);

#endif
