/* A timer on the CPU time of each thread, which signals that thread. Such a timer never interrupts
 * a system call, and neither a forked child nor an executed program inherits it. */
#ifndef JITREG_OUTPUTS_PROFILE_TIMERS_H
#define JITREG_OUTPUTS_PROFILE_TIMERS_H

#include "dwarfgen/base/writer.h"
#include "jitreg/outputs/file.h"

#include <signal.h>

struct timers {
	struct held_file threads; /* The folder in /proc. */
	struct writer armed;	  /* In order of thread id. */
	uint64_t interval;	  /* Nanoseconds. */
	int signal;
};

int timers_init(struct timers *timers, int signal, uint64_t interval, struct problem *problem);

/* Gives new threads a timer, but for the one with the id spared, and deletes those of threads that
 * have ended. Returns how many are new, or a negative errno value. */
int timers_update(struct timers *timers, int spared, struct problem *problem);

/* A cheap guess, from the number of threads: the spared one is the only one without a timer. */
bool timers_seem_complete(const struct timers *timers);

/* The id of the thread whose timer sent the signal, or 0 if none did. Async-signal-safe. */
uint32_t timers_thread_of(const siginfo_t *info);

size_t timers_count(const struct timers *timers);
void timers_delete(struct timers *timers);

/* Does not delete them: in a forked child, their ids may be the program's. */
void timers_deinit(struct timers *timers);

#endif
