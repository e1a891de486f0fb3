/* A way to sample the threads of this process. The calls need the registry's lock. */
#ifndef JITREG_OUTPUTS_PROFILE_SOURCE_H
#define JITREG_OUTPUTS_PROFILE_SOURCE_H

#include "dwarfgen/formats/profile.h"
#include "jitreg/outputs/profile/threads.h"

struct sample_source {
	enum profile_source id;

	/* interval is a tick, in nanoseconds. It leaves nothing behind if it fails. */
	int (*start)(uint64_t interval, struct problem *problem);

	/* In a thread of the program that is about to change code or outputs. */
	void (*begin_change)(void);

	/* In the sampler's thread. Returns the nanoseconds until the next call, or a negative errno
	 * value. */
	int64_t (*tend)(const struct thread_folder *threads, bool is_thorough,
			struct problem *problem);

	/* In a forked child, ahead of stop(). Async-signal-safe. */
	void (*disown)(void);
	void (*stop)(void);
};

extern const struct sample_source perf_event_source, signal_source;

#endif
