#include "jitreg/outputs/profile/deopt-counts.h"

#include "dwarfgen/base/hash.h"
#include "dwarfgen/formats/profile.h"

#include <stdatomic.h>

enum { SLOT_COUNT = 1 << 14, PROBES = 8, WORD_BITS = 64 };

/* A point's first events all get a stack, and then a few each time that its count doubles. */
enum { FIRST_STACKS = 16, STACKS_FOR_A_DOUBLING = 4, STACKS_ALLOWED = 256 };

/* A slot's state changes as one word. From the lowest bit, it has the events (0 if the slot is
 * free), those of them that got a stack, whether it is being claimed, and a generation, which keeps
 * a count from going to a slot that has changed hands. */
#define EVENTS_MASK ((UINT64_C(1) << 36) - 1)
#define ONE_STACK (UINT64_C(1) << 36)
#define STACKS_MASK (ONE_STACK * 1023)
#define BEING_CLAIMED (UINT64_C(1) << 46)
#define ONE_GENERATION (UINT64_C(1) << 47)

struct slot {
	_Atomic uint64_t state, start;
	_Atomic uint32_t id;
};

static struct {
	atomic_int stacks_left;
	atomic_bool has_any;
	_Atomic uint64_t in_use[SLOT_COUNT / WORD_BITS];
	struct slot slots[SLOT_COUNT];
} counts;

/* By a hash, or callers that take turns could be missed for good. */
static bool deserves_stack(uint64_t state)
{
	uint64_t events = state & EVENTS_MASK;

	if (atomic_load_explicit(&counts.stacks_left, memory_order_relaxed) <= 0 ||
	    (state & STACKS_MASK) == STACKS_MASK)
		return false;
	if (events < FIRST_STACKS)
		return true;

	uint64_t doubling = UINT64_C(1) << (WORD_BITS - 1 - __builtin_clzl(events));

	return (hash_word(0, state) & (doubling - 1)) < STACKS_FOR_A_DOUBLING;
}

static void mark_in_use(size_t index)
{
	counts.in_use[index / WORD_BITS] |= UINT64_C(1) << index % WORD_BITS;
	counts.has_any = true;
}

static enum deopt_fate fate_of(bool has_stack)
{
	if (!has_stack)
		return DEOPT_COUNTED;
	counts.stacks_left--;
	return DEOPT_NEEDS_STACK;
}

/* Two slots may come to count one point, which does no harm. */
enum deopt_fate deopt_counts_add(uint64_t start, uint32_t id)
{
	uint64_t first = hash_word(hash_word(0, start), id);

	for (uint64_t probe = 0; probe < PROBES;) {
		size_t index = (first + probe) % SLOT_COUNT;
		struct slot *slot = &counts.slots[index];
		uint64_t state = slot->state;
		bool is_free = !(state & EVENTS_MASK);

		if (state & BEING_CLAIMED ||
		    (!is_free && (slot->start != start || slot->id != id))) {
			probe++;
			continue;
		}

		bool has_stack = deserves_stack(state);
		uint64_t counted = state + 1 + has_stack * ONE_STACK;

		if (!atomic_compare_exchange_weak(&slot->state, &state,
						  is_free ? state | BEING_CLAIMED : counted))
			continue;
		if (is_free) {
			slot->start = start;
			slot->id = id;
			mark_in_use(index);
			slot->state = counted;
		}
		return fate_of(has_stack);
	}
	return DEOPT_NO_ROOM;
}

void deopt_counts_allow_stacks(bool may_have_stacks)
{
	counts.stacks_left = may_have_stacks ? STACKS_ALLOWED : 0;
}

static void take_slot(size_t index, struct writer *records)
{
	struct slot *slot = &counts.slots[index];
	uint64_t state = slot->state;

	if (state & BEING_CLAIMED) {
		mark_in_use(index);
		return;
	}

	struct profile_deopt_count record = {
		{PROFILE_DEOPT_COUNT, sizeof record}, slot->start, 0, slot->id};

	state = atomic_exchange(&slot->state, (state & -ONE_GENERATION) + ONE_GENERATION);
	record.count = (state & EVENTS_MASK) - (state & STACKS_MASK) / ONE_STACK;
	if (records && record.count)
		WRITER_PUSH(records, record);
}

void deopt_counts_take(struct writer *records)
{
	if (!counts.has_any)
		return;
	counts.has_any = false;
	for (size_t word = 0; word < COUNT_OF(counts.in_use); word++)
		for (uint64_t bits = counts.in_use[word] ? atomic_exchange(&counts.in_use[word], 0)
							 : 0;
		     bits; bits &= bits - 1)
			take_slot(word * WORD_BITS + (size_t)__builtin_ctzl(bits), records);
}
