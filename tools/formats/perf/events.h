/* Turns a perf.data file, with the jitdumps and perf maps of its processes, into events. */
#ifndef TOOLS_FORMATS_PERF_EVENTS_H
#define TOOLS_FORMATS_PERF_EVENTS_H

#include "runtimes/events.h"

/* fd stays the caller's. Returns EXIT_SUCCESS, after a warning for each thing in the file that is
 * not read, or EXIT_FAILURE after a message. */
int perf_data_read(int fd, const char *path, const struct event_sink *sink);

#endif
