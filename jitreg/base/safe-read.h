/* Reads memory that a corrupt stack may point to, without a fault. Async-signal-safe.
 *
 * Only the live frames of the calling thread's own stack are taken on trust. The kernel is asked
 * about each other page, and nothing is remembered from one walk to the next. */
#ifndef JITREG_BASE_SAFE_READ_H
#define JITREG_BASE_SAFE_READ_H

#include "dwarfgen/base/memory.h"

/* The smallest page of any target. */
enum { SMALLEST_PAGE = 4096 };

static inline uint64_t page_of(uint64_t address)
{
	return address & -(uint64_t)SMALLEST_PAGE;
}

/* One walk's view of this process. It may be copied. */
struct readable {
	struct memory memory;  /* All of it. */
	struct memory stack;   /* The same, unless the stack is a copy: then nothing but that. */
	uint64_t start, count; /* The addresses at which it knows that a word can be read, */
	uint64_t shift;	       /* and how far from those a copy lies, or 0. */
	uint64_t pages[4];     /* The last that the kernel could read, newest first. */
};

void readable_init(struct readable *readable);

/* The stack from address on is in the copy. */
void readable_use_copy(struct readable *readable, uint64_t address, const void *copy, size_t size);

static inline bool readable_has(const struct readable *readable, uint64_t address)
{
	return address - readable->start < readable->count;
}

/* Makes it have the address, or returns false. */
bool readable_prove(struct readable *readable, uint64_t address);

static inline bool readable_reach(struct readable *readable, uint64_t address)
{
	return LIKELY(readable_has(readable, address)) || readable_prove(readable, address);
}

__attribute__((no_sanitize("address", "thread"))) static inline uint64_t
load_proved(uint64_t address)
{
	typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the kernel has read it. */
	return *(const unaligned_u64 *)address;
}

/* A word of the stack. */
static inline bool readable_load(struct readable *readable, uint64_t address, uint64_t *value)
{
	if (!readable_reach(readable, address))
		return false;
	*value = load_proved(address + readable->shift);
	return true;
}

/* size is a page at most. */
bool memory_is_readable(uint64_t address, size_t size);

/* Whether these bytes, a page at most, are at the address. */
bool memory_holds(uint64_t address, const void *bytes, size_t size);

#endif
