/* Takes the profile's samples: a signal handler, and a thread that looks out for new threads.
 *
 * The signal is SIGURG, which leaves SIGPROF to the program, and does no harm if it comes when the
 * handler is gone. Where the program has a use for SIGURG, it is SIGPROF.
 * The calls need the registry's lock. */
#ifndef JITREG_OUTPUTS_PROFILE_SAMPLER_H
#define JITREG_OUTPUTS_PROFILE_SAMPLER_H

#include "dwarfgen/base/basics.h"
#include "dwarfgen/base/problem.h"

struct sampler_hooks {
	/* In the signal handler. False if the sample is lost. */
	bool (*sample)(uint32_t thread, uint32_t ticks, const void *ucontext);

	/* In the sampler's thread, under the lock. end() must call sampler_stop(). It gets no
	 * problem if the program's threads have all ended. */
	void (*check)(void);
	void (*end)(const struct problem *problem);
};

/* interval is in nanoseconds. */
int sampler_start(uint64_t interval, const struct sampler_hooks *hooks, struct problem *problem);
bool sampler_is_on(void);

/* The CPU time that no sample stands for, in ticks. 0 if it may all be on its way. */
uint64_t sampler_lost_ticks(void);

/* Also for a forked child, which has neither the timers nor the thread. */
void sampler_stop(void);

#endif
