/* Fields that readers share with no lock. Async-signal-safe. */
#ifndef JITREG_BASE_ATOMICS_H
#define JITREG_BASE_ATOMICS_H

#include "dwarfgen/base/basics.h"

#define LOAD_RELAXED(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE_RELAXED(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE_RELEASE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/* An entry of a cache has a version, which is odd while it is being written. Nobody waits for that:
 * the writer may be the very code that this signal handler has interrupted. */
static inline bool try_to_begin_write(uint32_t *version)
{
	uint32_t even = LOAD_RELAXED(*version) & ~1U;

	if (!__atomic_compare_exchange_n(version, &even, even + 1, false, __ATOMIC_ACQUIRE,
					 __ATOMIC_RELAXED))
		return false;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	return true;
}

static inline void end_write(uint32_t *version)
{
	STORE_RELEASE(*version, LOAD_RELAXED(*version) + 1);
}

/* Whether all that was read since an acquiring load gave `before` is of one write. */
static inline bool was_read_whole(const uint32_t *version, uint32_t before)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return LOAD_RELAXED(*version) == (before & ~1U);
}

#endif
