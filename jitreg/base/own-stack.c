#include "jitreg/base/own-stack.h"

#include "jitreg/base/atomics.h"
#include "jitreg/base/safe-read.h"

#include <pthread.h>
#include <sys/auxv.h>

enum {
	LONGEST_JOIN = 64 << 20, /* The kernel keeps mappings 128 MiB away from the first stack. */
	DESCRIPTOR_SIZE = 0x700, /* glibc's is larger, and has the stack's bounds within this. */
	SMALLEST_STACK = 1 << 11,
	LARGEST_HEAD = 1 << 20, /* The descriptor and what lies above it. */
};

/* The stack of the process's first thread, which never shrinks. Each store leaves this true. */
static struct {
	uint64_t low, high; /* high is 0 at first. */
	uint64_t floor;	    /* It does not go on below this. */
} first_stack;

/* Where a thread's descriptor has the start and the size of its stack, or 0 if not known yet. */
static unsigned bounds_offset;

/* The last one that was searched for them in vain, as the first thread's is. */
static uint64_t boundless_descriptor;

static uint64_t first_stack_end(uint64_t here)
{
	uint64_t high = __atomic_load_n(&first_stack.high, __ATOMIC_ACQUIRE);

	if (!high) {
		/* The kernel puts AT_RANDOM's bytes above it. */
		high = page_of(getauxval(AT_RANDOM)) + SMALLEST_PAGE;
		STORE_RELAXED(first_stack.low, high);
		__atomic_store_n(&first_stack.high, high, __ATOMIC_RELEASE);
	}

	uint64_t low = LOAD_RELAXED(first_stack.low);

	if (here >= low)
		return here < high ? high : 0;
	if (here < LOAD_RELAXED(first_stack.floor) || low - here > LONGEST_JOIN)
		return 0;
	for (uint64_t page = page_of(here); page < low; page += SMALLEST_PAGE) {
		if (!memory_is_readable(page, 1)) {
			STORE_RELAXED(first_stack.floor, page + SMALLEST_PAGE);
			return 0;
		}
	}
	STORE_RELAXED(first_stack.low, page_of(here));
	return high;
}

/* The C library puts the descriptor at the top of the memory that it has for the stack. */
static bool has_bounds_at(uint64_t descriptor, unsigned offset)
{
	uint64_t start = load_proved(descriptor + offset);
	uint64_t size = load_proved(descriptor + offset + sizeof start);

	return size >= SMALLEST_STACK && size < start && start < descriptor &&
	       start + size - descriptor - offset < LARGEST_HEAD;
}

/* No call that a signal handler may make gives the bounds, and their place is no part of the ABI.
 */
static unsigned find_bounds(uint64_t descriptor)
{
	enum { WORD = sizeof(uint64_t) };

	for (unsigned offset = WORD; offset < DESCRIPTOR_SIZE; offset += WORD) {
		uint64_t last = descriptor + offset + WORD;

		if ((offset == WORD || last == page_of(last)) && !memory_is_readable(last, WORD))
			break;
		if (has_bounds_at(descriptor, offset)) {
			STORE_RELAXED(bounds_offset, offset);
			return offset;
		}
	}
	STORE_RELAXED(boundless_descriptor, descriptor);
	return 0;
}

uint64_t own_stack_end(uint64_t here)
{
	uint64_t end = first_stack_end(here), descriptor = (uintptr_t)pthread_self();

	if (end || here >= descriptor || descriptor == LOAD_RELAXED(boundless_descriptor))
		return end;

	unsigned offset = LOAD_RELAXED(bounds_offset) ?: find_bounds(descriptor);

	return offset && has_bounds_at(descriptor, offset) &&
			       here >= load_proved(descriptor + offset)
		       ? descriptor
		       : 0;
}
