/* Takes the profile's samples from the best source that the system allows, and runs the thread that
 * tends that source. The calls need the registry's lock. */
#ifndef JITREG_OUTPUTS_PROFILE_SAMPLER_H
#define JITREG_OUTPUTS_PROFILE_SAMPLER_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/formats/profile.h"

/* Both are called in the sampler's thread, under the lock. */
struct sampler_hooks {
	/* Four times a second. */
	int (*check)(struct problem *problem);

	/* It must call sampler_stop(). It gets no problem if the program's threads have all ended.
	 */
	void (*end)(const struct problem *problem);
};

/* interval is in nanoseconds. A forked child's profile also stands for its time before this. */
int sampler_start(uint64_t interval, bool is_child, const struct sampler_hooks *hooks,
		  struct problem *problem);
bool sampler_is_on(void);
enum profile_source sampler_source(void);

/* From now on a stack's calls may be in other memory than the stack, of which perf events copy
 * nothing. So another source takes over, if it can. */
void sampler_require_stopped_threads(void);

/* Writes the samples that are waiting, while the code that they ran is still registered. */
void sampler_begin_change(void);

/* The CPU time that no sample stands for, in ticks. 0 if it may all be on its way. */
uint64_t sampler_lost_ticks(uint64_t written_ticks);

/* In a forked child, which has nothing of the parent's but memory. Async-signal-safe. */
void sampler_disown(void);
void sampler_stop(void);

#endif
