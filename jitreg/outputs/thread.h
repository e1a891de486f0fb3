/* A thread of ours that does some work now and then, under the registry's lock, and takes none of
 * the program's signals. It never waits for the lock, so whoever holds that can stop it. */
#ifndef JITREG_OUTPUTS_THREAD_H
#define JITREG_OUTPUTS_THREAD_H

#include "dwarfgen/base/clock.h"
#include "jitreg/base/futex.h"
#include "jitreg/base/signal-mask.h"

#include <pthread.h>
#include <stdbool.h>

struct output_thread {
	const char *name;
	uint64_t (*work)(void); /* Returns the nanoseconds until it is called again. */

	pthread_t id;
	pid_t pid; /* Of the process in which it runs, or 0. */
	uint32_t must_stop;
	struct output_thread *next; /* Among all that have ever been started. */
};

/* Returns 0 or an errno value. Needs the lock. */
int output_thread_start(struct output_thread *thread);

/* These need the lock, and do nothing for a thread that is not in this process. work() may stop
 * its own thread, which a later one of these calls then joins. */
void output_thread_stop(struct output_thread *thread);
void output_threads_stop_all(void);

/* Needs no lock. */
bool output_threads_were_started(void);

/* The kernel makes the number of a thread's CPU clock from the thread's id. */
enum { CLOCK_KIND_BITS = 3, CLOCK_OF_THREAD_TIME = 6 };

static inline clockid_t cpu_clock_of(int thread_id)
{
	return (clockid_t)(~(unsigned)thread_id << CLOCK_KIND_BITS | CLOCK_OF_THREAD_TIME);
}

/* gettid() with no system call. */
static inline int thread_id_of(pthread_t thread)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(thread, &clock);
	return ~(clock >> CLOCK_KIND_BITS);
}

static inline int own_thread_id(void)
{
	return thread_id_of(pthread_self());
}

#endif
