/* The profile of processes that are sampled from outside. Their calls are named as they are
 * sampled, so the file needs nothing else to be read. */
#ifndef TOOLS_COMMANDS_RECORD_WRITER_H
#define TOOLS_COMMANDS_RECORD_WRITER_H

#include "tools/walk/stack.h"

#include <stdio.h>

struct profile_writer {
	FILE *out;
	struct intern_table calls;	  /* Their records. */
	struct intern_table thread_names; /* The pairs of id and name that have been written. */
	struct writer record, sample;
	uint64_t ticks, cut_ticks; /* In all, and with a stack that ends early. */
};

/* Takes over the file. */
void profile_writer_init(struct profile_writer *writer, FILE *out, pid_t pid, uint64_t interval);

void profile_write_thread(struct profile_writer *writer, pid_t thread, const char *name);
void profile_write_sample(struct profile_writer *writer, pid_t thread, uint32_t ticks,
			  const struct stack *stack);

/* Closes the file. Returns 0, or the errno value of a failed write. */
int profile_writer_finish(struct profile_writer *writer, uint64_t lost_ticks);

#endif
