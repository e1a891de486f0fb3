/* Holds every thread of a process still, so that what is read from it belongs to one instant.
 * The kernel lets them go if the command dies first. */
#ifndef TOOLS_TARGET_PAUSE_H
#define TOOLS_TARGET_PAUSE_H

#include "runtimes/support/allocate.h"

#include <stdbool.h>
#include <sys/types.h>

struct paused_thread {
	pid_t id;
	int signal; /* One that it was about to get, or 0. */
};

struct pause {
	ARRAY(struct paused_thread) threads;
};

/* False if some thread may still run: a debugger has it, or it is not ours to stop. */
bool pause_begin(struct pause *pause, pid_t pid);

/* Does nothing to a pause that is all zeros, and leaves it so. */
void pause_end(struct pause *pause);

#endif
