/* A thread of a paused process or of a core. */
#ifndef TOOLS_TARGET_THREAD_H
#define TOOLS_TARGET_THREAD_H

#include "dwarfgen/arch/architecture.h"
#include "runtimes/support/allocate.h"

#include <sys/types.h>

struct target_thread {
	pid_t id;
	pid_t own_id; /* As the process itself knows it, which differs in a container. */
	int signal;   /* One that it was about to get, or died of. */
	bool has_registers;
	bool is_32_bit;			   /* It has stopped, but its registers are of no use. */
	uint64_t words[LAYOUT_WORD_LIMIT]; /* In the architecture's thread_layout. */
	uint64_t thread_pointer;
};

struct target_threads {
	ARRAY(struct target_thread) list;
};

/* Of a thread that the caller traces, and that has stopped. */
void thread_read_registers(struct target_thread *thread);

/* Unless the target says otherwise, an address has 48 bits. */
static inline uint64_t usual_signature_bits(const struct architecture *target)
{
	return target && target->signs_return_addresses ? UINT64_MAX << 48 : 0;
}

#endif
