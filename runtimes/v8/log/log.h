/* Reads the log that V8 writes for --prof, --log-code and --log-deopt, one record at a time.
 *
 * Memory grows with the scripts and functions in the log, and not with its ticks. Unknown records
 * and extra columns are skipped. Code has no deopt points: the log tells of those only when they
 * are taken. An anonymous function is "(anonymous)". */
#ifndef RUNTIMES_V8_LOG_LOG_H
#define RUNTIMES_V8_LOG_LOG_H

#include "runtimes/log-format.h"

extern const struct log_format v8_log_format;

#endif
