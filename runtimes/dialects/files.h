/* The logs that runtimes write, and the names that they give to their files. */
#ifndef RUNTIMES_DIALECTS_FILES_H
#define RUNTIMES_DIALECTS_FILES_H

#include "runtimes/log-format.h"

#include <sys/types.h>

/* The format of the log that opens with this text, or NULL. */
const struct log_format *log_format_of(const char *text);

/* For messages: each kind of log with its article, and how to make a runtime write files. */
extern const char log_names[], how_to_get_files[];

/* Whether a process would give a jitdump, a perf map or a log that name. */
bool is_file_name_of(const char *name, pid_t pid);

/* Whether it is that of a file whose name does not say which process wrote it. */
bool is_shared_file_name(const char *name);

/* The process that a jitdump's name tells of, or 0 if it is no such name. */
pid_t pid_in_jitdump_name(const char *name);

#endif
