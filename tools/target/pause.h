/* Holds every thread of a process still, so that what is read from it belongs to one instant.
 *
 * The process is never left stopped. A thread of ours does the tracing and ends with the pause, and
 * the kernel lets go of all that a tracer holds when it ends, or when the command is killed. That
 * includes a thread that was too deep in the kernel to stop, which no request could release. */
#ifndef TOOLS_TARGET_PAUSE_H
#define TOOLS_TARGET_PAUSE_H

#include "tools/target/thread.h"

struct pause {
	struct target_threads threads; /* Those that did not stop in time have no registers. */
	pid_t other_tracer;	       /* Such as a debugger that has the process, or 0. */
	int error;		       /* Why some thread could not be traced, or 0. */
	uint64_t nanoseconds;	       /* How long it lasted, once it has ended. */
	struct tracer *tracer;
};

/* False if some thread may still run: a debugger has it, or it is not ours to stop. */
bool pause_begin(struct pause *pause, pid_t pid);

/* Lets the process go, and keeps the list of threads. */
void pause_release(struct pause *pause);

/* Releases it and frees the list. Does nothing to a pause that is all zeros, and leaves it so. */
void pause_end(struct pause *pause);

#endif
