/* A perf event on the CPU time of one thread. At each sample the kernel copies the thread's
 * registers and the top of its stack into a ring buffer. The thread itself notices nothing.
 *
 * The mapping alone keeps the event alive, so it takes none of the program's descriptors, ends with
 * an exec, and is not there in a forked child. */
#ifndef JITREG_OUTPUTS_PROFILE_RING_H
#define JITREG_OUTPUTS_PROFILE_RING_H

#include "jitreg/outputs/profile/writer.h"

/* A ring holds eight samples, each with an eighth of its size for the stack. */
enum { RING_SAMPLES = 8, SMALLEST_RING = 64 << 10, LARGEST_RING = 512 << 10 };

struct ring {
	struct ring_header *header; /* NULL if it is not open. */
	size_t size;
};

/* period is in nanoseconds, and size a power of two. Returns 0 or a negative errno value: -ENOMEM
 * if the user may not lock that much more memory. */
int ring_open(struct ring *ring, int thread, uint64_t period, size_t size);
void ring_close(struct ring *ring);

bool ring_is_empty(const struct ring *ring);

/* Takes the next sample out. room has LARGEST_RING / RING_SAMPLES bytes, for the stack. */
bool ring_next(struct ring *ring, struct stack_copy *sample, void *room);

/* For a forked child that is in the middle of using the ring: puts an empty one in its place. */
void ring_replace_with_empty(const struct ring *ring);

#endif
