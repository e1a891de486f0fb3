#include "jitreg/walk/rule-cache.h"

struct rule_cache rule_cache;
uint32_t rule_cache_mask = (FIRST_SETS - 1) * SET_SIZE;

_Static_assert(sizeof rule_cache.entries <= UINT16_MAX * sizeof(uint64_t), "a guess has 16 bits");

/* Most of a first walk's time would go to fresh pages, so the cache starts small. Its entries name
 * their instructions, so it can grow at any moment, and a lost update does no harm. */
static void note_collision(void)
{
	enum { SETS_PER_COLLISION = 16 };
	static uint32_t collisions;
	uint32_t sets = LOAD_RELAXED(rule_cache_mask) / SET_SIZE + 1;

	if (sets < 1 << CACHE_SET_BITS &&
	    __atomic_add_fetch(&collisions, 1, __ATOMIC_RELAXED) > sets / SETS_PER_COLLISION)
		STORE_RELAXED(rule_cache_mask, (2 * sets - 1) * SET_SIZE);
}

void rule_cache_learn(struct cache_entry *callee, const struct cache_entry *caller)
{
	/* Where guesses keep failing, each look-up that needs a second way is mispredicted. */
	if (LOAD_RELAXED(callee->caller) && (caller - rule_cache.entries) % CACHE_WAYS)
		note_collision();
	STORE_RELAXED(callee->caller, (const uint64_t *)caller - (uint64_t *)rule_cache.entries);
}

static struct cache_entry *choose_entry(uint64_t instruction)
{
	struct cache_entry *set = rule_cache_set(instruction);

	for (int way = 0; way < CACHE_WAYS; way++)
		if (LOAD_RELAXED(set[way].instruction) == instruction)
			return &set[way];
	if (LOAD_RELAXED(set[0].instruction))
		note_collision();
	/* The ways take turns. */
	return &set[LOAD_RELAXED(set[0].version) > LOAD_RELAXED(set[1].version)];
}

void rule_cache_store(uint64_t instruction, const struct cached_rule *rule,
		      const union rule_details *details)
{
	struct cache_entry *entry = choose_entry(instruction);

	if (!try_to_begin_write(&entry->version))
		return;
	STORE_RELAXED(entry->instruction, instruction);
	STORE_RELAXED(entry->proof, rule->proof);
	STORE_RELAXED(entry->return_offset, rule->return_offset);
	STORE_RELAXED(entry->cfa_offset, rule->cfa_offset);
	STORE_RELAXED(entry->fp_offset, rule->fp_offset);
	STORE_RELAXED(entry->flags, rule->flags | (details ? CACHED_DETAILED : 0));
	for (size_t i = 0; details && i < COUNT_OF(details->words); i++)
		STORE_RELAXED(rule_cache_details(entry)[i], details->words[i]);
	end_write(&entry->version);
}
