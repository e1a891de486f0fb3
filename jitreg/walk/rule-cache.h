/* The unwind rules of recent walks, by instruction, in a form that needs three registers only.
 *
 * No stale rule is used. Each region of addresses has a counter that every change of code in or
 * near it raises, and a rule holds only while its counter is as it was before the rule was looked
 * up. A rule from a library that can be closed is also tied to the library's identity.
 * Lock-free and async-signal-safe, but for rule_cache_forget(). */
#ifndef JITREG_WALK_RULE_CACHE_H
#define JITREG_WALK_RULE_CACHE_H

#include "dwarfgen/base/basics.h"
#include "jitreg/base/atomics.h"

enum { REGION_BITS = 14, REGION_SIZE = 1 << REGION_BITS, REGION_COUNTERS = 1 << 10 };

/* Code that is larger than a region can be replaced from afar. Every change raises its counter. */
enum { LARGE_CODE_COUNTER = REGION_COUNTERS };

enum cached_flags {
	CACHED_COUNTER = 2 * REGION_COUNTERS - 1, /* A mask. */
	CACHED_DETAILED = 1 << 12,
	CACHED_FROM_FP = 1 << 13, /* The base is fp, and not sp. */
	CACHED_OUTERMOST = 1 << 14,
	CACHED_CLOSABLE = 1 << 15,
};

struct cached_rule {
	uint64_t proof;		       /* The counter's value, plus any identity. */
	int32_t return_offset;	       /* From the base to the return address's slot. */
	int16_t cfa_offset, fp_offset; /* From that slot. fp_offset is 0 if fp is kept. */
	uint16_t flags;
};

enum { DETAILED_SLOTS = 15 };

/* What the iterator needs as well. */
union rule_details {
	struct {
		uint64_t start;		      /* Of registered code, */
		uint32_t size;		      /* or else this is 0. */
		uint32_t saved;		      /* A bit for each register that has a slot, */
		int8_t slots[DETAILED_SLOTS]; /* and each of those, in words from the CFA. */
		uint8_t kind;
	};
	uint64_t words[4];
};

struct cache_entry {
	uint64_t instruction, proof;
	int32_t return_offset;
	int16_t cfa_offset, fp_offset;
	uint16_t flags;
	uint16_t caller;  /* A guess at the next frame's entry, in words from the first. */
	uint32_t version; /* Odd while it is being written. */
};

enum { CACHE_SET_BITS = 12, FIRST_SETS = 256, CACHE_WAYS = 2 };

extern struct rule_cache {
	_Alignas(64) struct cache_entry entries[CACHE_WAYS << CACHE_SET_BITS];
	uint64_t counters[REGION_COUNTERS + 1];
	_Alignas(64) union rule_details details[CACHE_WAYS << CACHE_SET_BITS]; /* Of each entry. */
} rule_cache __attribute__((visibility("hidden")));

enum { SET_SIZE = CACHE_WAYS * sizeof(struct cache_entry) };

/* The offset of the last set in use, which is a mask for the offset of any. */
extern uint32_t rule_cache_mask __attribute__((visibility("hidden")));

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

/* It would wait for the load that decides it, where a branch lets the processor go on. */
#define AVOID_CONDITIONAL_MOVE() __asm__ volatile("")

/* A walk waits for each operation between one return address and the next, and a multiplication
 * counts for three. So this folds bits 2 to 21 of the return address into an offset in bytes. */
static inline struct cache_entry *rule_cache_set(uint64_t instruction)
{
	uint64_t hash = (instruction + 1) << 4 ^ (instruction + 1) >> 4;

	return (struct cache_entry *)((char *)rule_cache.entries +
				      (hash & LOAD_RELAXED(rule_cache_mask)));
}

/* The only entry that may have the instruction's rule. */
static inline struct cache_entry *rule_cache_entry(uint64_t instruction)
{
	struct cache_entry *set = rule_cache_set(instruction);

	if (LIKELY(LOAD_RELAXED(set[0].instruction) == instruction))
		return &set[0];
	AVOID_CONDITIONAL_MOVE();
	return &set[1];
}

/* With a good guess, the processor need not wait for a frame's return address and its hash before
 * it goes on to the next frame. */
static inline struct cache_entry *rule_cache_guess(const struct cache_entry *callee)
{
	return (struct cache_entry *)((uint64_t *)rule_cache.entries +
				      LOAD_RELAXED(callee->caller));
}

void rule_cache_learn(struct cache_entry *callee, const struct cache_entry *caller);

static inline uint64_t *rule_cache_details(const struct cache_entry *entry)
{
	return rule_cache.details[entry - rule_cache.entries].words;
}

/* The caller checks the rule's proof. details may be NULL, here and below. */
static inline bool rule_cache_read(const struct cache_entry *entry, uint64_t instruction,
				   struct cached_rule *rule, union rule_details *details)
{
	uint32_t version = __atomic_load_n(&entry->version, __ATOMIC_ACQUIRE);

	if (UNLIKELY(LOAD_RELAXED(entry->instruction) != instruction))
		return false;
	*rule = (struct cached_rule){
		.proof = LOAD_RELAXED(entry->proof),
		.return_offset = LOAD_RELAXED(entry->return_offset),
		.cfa_offset = LOAD_RELAXED(entry->cfa_offset),
		.fp_offset = LOAD_RELAXED(entry->fp_offset),
		.flags = LOAD_RELAXED(entry->flags),
	};
	for (size_t i = 0; details && i < COUNT_OF(details->words); i++)
		details->words[i] = LOAD_RELAXED(rule_cache_details(entry)[i]);
	return LIKELY(was_read_whole(&entry->version, version));
}

void rule_cache_store(uint64_t instruction, const struct cached_rule *rule,
		      const union rule_details *details);

#endif
