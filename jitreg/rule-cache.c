#include "jitreg/rule-cache.h"

struct rule_cache rule_cache;

#define CACHE_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

static struct cache_entry *choose_entry(uint64_t instruction)
{
	struct cache_entry *set = rule_cache_set(instruction);

	for (int way = 0; way < CACHE_WAYS; way++)
		if (CACHE_LOAD(set[way].instruction) == instruction)
			return &set[way];
	/* The ways take turns. */
	return &set[CACHE_LOAD(set[0].version) > CACHE_LOAD(set[1].version)];
}

void rule_cache_store(uint64_t instruction, const struct cached_rule *rule)
{
	struct cache_entry *entry = choose_entry(instruction);
	uint32_t version = CACHE_LOAD(entry->version) & ~1U;

	/* Another writer may be the very code that this signal handler has interrupted. */
	if (!__atomic_compare_exchange_n(&entry->version, &version, version + 1, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	CACHE_STORE(entry->instruction, instruction);
	CACHE_STORE(entry->proof, rule->proof);
	CACHE_STORE(entry->return_offset, rule->return_offset);
	CACHE_STORE(entry->cfa_offset, rule->cfa_offset);
	CACHE_STORE(entry->fp_offset, rule->fp_offset);
	CACHE_STORE(entry->flags, rule->flags);
	__atomic_store_n(&entry->version, version + 2, __ATOMIC_RELEASE);
}
