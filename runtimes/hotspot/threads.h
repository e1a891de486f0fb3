/* The JVM's records of its Java threads. */
#ifndef RUNTIMES_HOTSPOT_THREADS_H
#define RUNTIMES_HOTSPOT_THREADS_H

#include "runtimes/hotspot/layout.h"
#include "runtimes/support/allocate.h"

struct java_thread {
	uint64_t address; /* Of its JavaThread. */
	uint64_t stack_start, stack_end;
};

/* It starts as all zeros. */
struct java_threads {
	ARRAY(struct java_thread) list; /* In the order of their stacks. */
	bool is_current;		/* Clear it when the process has run. */
};

/* The JavaThread whose stack holds an address, or 0. */
uint64_t hotspot_find_thread(const struct hotspot *vm, struct java_threads *threads,
			     uint64_t stack_pointer);

#endif
