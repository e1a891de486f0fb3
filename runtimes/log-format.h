/* A log of text lines that one runtime writes in a format of its own. Its reader turns lines into
 * events, and neither opens files nor prints. */
#ifndef RUNTIMES_LOG_FORMAT_H
#define RUNTIMES_LOG_FORMAT_H

#include "dwarfgen/base/problem.h"
#include "runtimes/events.h"

struct log_format {
	/* What to tell a user whose log has no samples, or no deopts. */
	const char *samples_advice, *deopts_advice;

	bool (*is_first_line)(const char *text);
	/* sink must outlast the reader. last_written is the file's time. */
	void *(*create)(const struct event_sink *sink, time_t last_written);
	/* False if the line is damaged. It has no line end, and no blanks before that. */
	bool (*read_line)(void *reader, const char *line, const char *end);
	/* Gives the last events, and frees the reader. A text in doubt, which starts empty, is a
	 * warning that follows the file's name. */
	void (*finish)(void *reader, struct problem *doubt);
};

#endif
