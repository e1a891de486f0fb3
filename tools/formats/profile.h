/* Turns the records of one of our own profiles into events, one record at a time. */
#ifndef TOOLS_FORMATS_PROFILE_H
#define TOOLS_FORMATS_PROFILE_H

#include "runtimes/events.h"

/* fd stays the caller's. Returns EXIT_SUCCESS, after a warning if the file was cut, or EXIT_FAILURE
 * after a message. */
int profile_read(int fd, const char *path, const struct event_sink *sink);

#endif
