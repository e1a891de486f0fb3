/* Reads memory that a corrupt stack may point to, without a fault. Async-signal-safe.
 *
 * The kernel is asked about each page. Only a thread's own stack is remembered from one walk to
 * the next, since any other may have been unmapped in between. */
#ifndef JITREG_BASE_SAFE_READ_H
#define JITREG_BASE_SAFE_READ_H

#include "dwarfgen/base/basics.h"

/* The addresses at which one walk knows that a word can be read. It starts as zeros. */
struct readable {
	uint64_t start, count;
};

static inline bool readable_has(struct readable readable, uint64_t address)
{
	return address - readable.start < readable.count;
}

/* Makes it have the address, or returns false. */
__attribute__((cold)) bool readable_prove(struct readable *readable, uint64_t address);

static inline bool readable_reach(struct readable *readable, uint64_t address)
{
	return LIKELY(readable_has(*readable, address)) || readable_prove(readable, address);
}

__attribute__((no_sanitize("address", "thread"))) static inline uint64_t
load_proved(uint64_t address)
{
	typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the kernel has read it. */
	return *(const unaligned_u64 *)address;
}

static inline bool readable_load(struct readable *readable, uint64_t address, uint64_t *value)
{
	if (!readable_reach(readable, address))
		return false;
	*value = load_proved(address);
	return true;
}

/* size is a page at most. */
bool memory_is_readable(uint64_t address, size_t size);

/* Whether these bytes, a page at most, are at the address. */
bool memory_holds(uint64_t address, const void *bytes, size_t size);

#endif
