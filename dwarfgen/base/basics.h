/* Small helpers that every module uses. All targets and hosts are little-endian. */
#ifndef DWARFGEN_BASE_BASICS_H
#define DWARFGEN_BASE_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "formats are written in host order");

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define PACKED __attribute__((packed, may_alias))

/* Clang would inline functions that are exempt from a sanitizer too, and then check them. */
#ifdef __has_feature
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define FLATTEN
#endif
#endif
#ifndef FLATTEN
#define FLATTEN __attribute__((flatten)) /* Inlines all that the function calls, */
#endif
#define OUT_OF_LINE __attribute__((noinline)) /* except for these. */

/* Of any target. */
enum { SMALLEST_PAGE = 1 << 12, LARGEST_PAGE = 1 << 16 };

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* alignment is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

static inline uint32_t load_u32(const void *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof value);
	return value;
}

static inline uint64_t load_u64(const void *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof value);
	return value;
}

static inline void store_u32(void *at, uint32_t value)
{
	memcpy(at, &value, sizeof value);
}

static inline void store_u64(void *at, uint64_t value)
{
	memcpy(at, &value, sizeof value);
}

/* One store instruction, in program order with the stores around it: a debugger that stops the
 * thread, or a core, sees all of it or none. Lock-free readers expect these stores.
 * The address may be unaligned, but the type does not say so: for riscv64 that would give a store
 * for each byte, although Linux carries out any unaligned one. */
__attribute__((no_sanitize("thread", "alignment"))) static inline void publish_u64(void *at,
										   uint64_t value)
{
	typedef uint64_t any_u64 __attribute__((may_alias));

	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	*(volatile any_u64 *)at = value;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#endif
