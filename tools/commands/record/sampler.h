/* Samples processes from outside: now and then it stops each thread that is running, and walks its
 * stack. A sample stands for the CPU time that the thread has used since its last. */
#ifndef TOOLS_COMMANDS_RECORD_SAMPLER_H
#define TOOLS_COMMANDS_RECORD_SAMPLER_H

#include "tools/commands/record/processes.h"
#include "tools/commands/record/writer.h"

struct sampler {
	struct processes processes;
	struct profile_writer writer;
	uint64_t interval; /* Nanoseconds of CPU time in a tick. */
	bool limits_cost;  /* It samples less often where stacks take long to read. */
	bool maps_sources;
	pid_t program; /* Our own child, or 0. */
	int status;    /* Its wait status, once has_ended. */
	bool has_ended;
	bool has_met_library; /* Some process has profiled itself. */
	pid_t handed_over;    /* The first that has since left that to us, or 0. */
	uint64_t quiet_looks; /* Since an id was last given out. */
	struct stack stack;
};

/* Asks each thread that is due for a sample. SIGCHLD must be blocked. */
void sampler_look(struct sampler *sampler);

/* Deals with what that signal has announced: stopped threads and ended children. */
void sampler_serve(struct sampler *sampler);

/* Lets go of every thread, and frees all but the writer. Returns the ticks that no sample has. */
uint64_t sampler_finish(struct sampler *sampler);

#endif
