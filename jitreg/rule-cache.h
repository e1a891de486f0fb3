/* The unwind rules of recent walks, by instruction, in a form that needs three registers only.
 *
 * No stale rule is used. Each region of addresses has a counter that every change of code in or
 * near it raises, and a rule holds only while its counter is as it was before the rule was looked
 * up. A rule from a library that can be closed is also tied to the library's identity.
 * Lock-free and async-signal-safe, but for rule_cache_forget(). */
#ifndef JITREG_RULE_CACHE_H
#define JITREG_RULE_CACHE_H

#include "dwarfgen/basics.h"

enum { REGION_BITS = 14, REGION_SIZE = 1 << REGION_BITS, REGION_COUNTERS = 1 << 10 };

/* Code that is larger than a region can be replaced from afar. Every change raises its counter. */
enum { LARGE_CODE_COUNTER = REGION_COUNTERS };

enum cached_flags {
	CACHED_COUNTER = 2 * REGION_COUNTERS - 1, /* A mask. */
	CACHED_FROM_FP = 1 << 13,		  /* The base is fp, and not sp. */
	CACHED_OUTERMOST = 1 << 14,
	CACHED_CLOSABLE = 1 << 15,
};

struct cached_rule {
	uint64_t proof;			   /* The counter's value, plus any identity. */
	int32_t return_offset, cfa_offset; /* From the base. */
	int16_t fp_offset;		   /* From the return address's slot. 0 if fp is kept. */
	uint16_t flags;
};

struct cache_entry {
	uint64_t instruction, proof;
	int32_t return_offset, cfa_offset;
	int16_t fp_offset;
	uint16_t flags;
	uint32_t version; /* Odd while it is being written. */
};

enum { CACHE_SET_BITS = 12, CACHE_WAYS = 2 };

extern struct rule_cache {
	_Alignas(64) struct cache_entry sets[1 << CACHE_SET_BITS][CACHE_WAYS];
	uint64_t counters[REGION_COUNTERS + 1];
} rule_cache __attribute__((visibility("hidden")));

static inline unsigned region_counter(uint64_t address)
{
	return (address >> REGION_BITS) % REGION_COUNTERS;
}

static inline uint64_t rule_cache_count(unsigned counter)
{
	return __atomic_load_n(&rule_cache.counters[counter], __ATOMIC_ACQUIRE);
}

static inline void rule_cache_raise(unsigned counter)
{
	__atomic_store_n(&rule_cache.counters[counter], rule_cache.counters[counter] + 1,
			 __ATOMIC_RELEASE);
}

/* Follows a change to the code that overlaps the range. Needs the registry's lock. */
static inline void rule_cache_forget(uint64_t start, uint64_t end)
{
	uint64_t regions = ((end - 1) >> REGION_BITS) - (start >> REGION_BITS) + 3;

	for (uint64_t i = 0; i < min_u64(regions, REGION_COUNTERS); i++)
		rule_cache_raise(region_counter(start + (i - 1) * REGION_SIZE));
	rule_cache_raise(LARGE_CODE_COUNTER);
}

static inline struct cache_entry *rule_cache_set(uint64_t instruction)
{
	return rule_cache.sets[(uint32_t)instruction * 0x9e3779b1U >> (32 - CACHE_SET_BITS)];
}

#define CACHE_LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

static inline bool rule_cache_read(const struct cache_entry *entry, uint64_t instruction,
				   struct cached_rule *rule)
{
	uint32_t version = __atomic_load_n(&entry->version, __ATOMIC_ACQUIRE);

	if (UNLIKELY(CACHE_LOAD(entry->instruction) != instruction))
		return false;
	*rule = (struct cached_rule){
		.proof = CACHE_LOAD(entry->proof),
		.return_offset = CACHE_LOAD(entry->return_offset),
		.cfa_offset = CACHE_LOAD(entry->cfa_offset),
		.fp_offset = CACHE_LOAD(entry->fp_offset),
		.flags = CACHE_LOAD(entry->flags),
	};
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return LIKELY(CACHE_LOAD(entry->version) == (version & ~1U));
}

/* The caller checks the rule's proof. */
static inline bool rule_cache_find(uint64_t instruction, struct cached_rule *rule)
{
	const struct cache_entry *set = rule_cache_set(instruction);

	return LIKELY(rule_cache_read(&set[0], instruction, rule)) ||
	       rule_cache_read(&set[1], instruction, rule);
}

void rule_cache_store(uint64_t instruction, const struct cached_rule *rule);

#endif
