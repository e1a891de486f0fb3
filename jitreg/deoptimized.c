/* jitreg_deoptimized(), which tells the log, the profiler and any debugger.
 *
 * A runtime may report millions of events a second, so a cache leads from a point straight to its
 * record in the log. An entry holds while the walker's counter of changes for its code is the same.
 */
#include "dwarfgen/base/hash.h"
#include "jitreg/debugger/deopt-log.h"
#include "jitreg/debugger/hook.h"
#include "jitreg/jitreg.h"
#include "jitreg/outputs/profile/profile.h"
#include "jitreg/walk/rule-cache.h"

#include <errno.h>

enum { POINT_SETS = 4096, POINT_WAYS = 4 };

/* More points than the log holds would push each other out at every event, and writing a record is
 * slow. So a point that keeps missing its record gets a new one only now and then. */
enum { PATIENT_MISSES = 4, MISSES_FOR_A_RECORD = 64 };

struct known_point {
	uint64_t start;
	uint32_t id;
	uint32_t version; /* Odd while it is being written. */
	uint32_t changes; /* The value of the counter, */
	uint16_t counter; /* and its number. */
	uint16_t index;	  /* These two are the deopt_place. */
	uint32_t tag;
	uint32_t misses;
};

static _Alignas(64) struct known_point points[POINT_SETS][POINT_WAYS];

static bool is_current(const struct known_point *point)
{
	return CACHE_LOAD(point->changes) == (uint32_t)rule_cache_count(CACHE_LOAD(point->counter));
}

/* The point's own entry, or else the one to give up. */
static struct known_point *entry_for(uint64_t start, uint32_t id)
{
	struct known_point *set = points[hash_word(hash_word(0, start), id) % POINT_SETS];
	struct known_point *spare = set;

	for (int way = 0; way < POINT_WAYS; way++)
		if (CACHE_LOAD(set[way].start) == start && CACHE_LOAD(set[way].id) == id)
			return &set[way];
	for (int way = 1; way < POINT_WAYS; way++)
		if (CACHE_LOAD(set[way].version) < CACHE_LOAD(spare->version))
			spare = &set[way];
	return spare;
}

static bool read_place(const struct known_point *point, uint64_t start, uint32_t id,
		       struct deopt_place *place)
{
	uint32_t version = __atomic_load_n(&point->version, __ATOMIC_ACQUIRE);
	bool is_right = version && CACHE_LOAD(point->start) == start &&
			CACHE_LOAD(point->id) == id && is_current(point);

	*place = (struct deopt_place){CACHE_LOAD(point->tag), CACHE_LOAD(point->index)};
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return is_right && CACHE_LOAD(point->version) == (version & ~1U);
}

static void remember(struct known_point *point, const struct known_point *news)
{
	uint32_t version = CACHE_LOAD(point->version) & ~1U;

	/* Another writer may be the very code that this signal handler has interrupted. */
	if (!__atomic_compare_exchange_n(&point->version, &version, version + 1, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (CACHE_LOAD(point->tag) != news->tag)
		CACHE_STORE(point->misses, 0);
	CACHE_STORE(point->start, news->start);
	CACHE_STORE(point->id, news->id);
	CACHE_STORE(point->changes, news->changes);
	CACHE_STORE(point->counter, news->counter);
	CACHE_STORE(point->index, news->index);
	CACHE_STORE(point->tag, news->tag);
	__atomic_store_n(&point->version, version + 2, __ATOMIC_RELEASE);
}

/* The counters are read before the look-up, so a change during it spoils the entry. */
static OUT_OF_LINE bool log_in_full(struct known_point *point, uint64_t start, uint32_t id,
				    const struct deopt_event **event)
{
	uint64_t nearby = rule_cache_count(region_counter(start));
	uint64_t anywhere = rule_cache_count(LARGE_CODE_COUNTER);
	struct deopt_entry entry;

	if (!deopt_log_add(start, id, &entry))
		return false;

	bool is_large = entry.code_size > REGION_SIZE;

	remember(point, &(struct known_point){
				.start = start,
				.id = id,
				.changes = (uint32_t)(is_large ? anywhere : nearby),
				.counter = is_large ? LARGE_CODE_COUNTER : region_counter(start),
				.index = (uint16_t)entry.place.index,
				.tag = entry.place.tag,
			});
	*event = entry.event;
	return true;
}

/* A debugger that waits for deopts must get each. */
static bool may_skip_record(struct known_point *point)
{
	uint32_t misses = CACHE_LOAD(point->misses) + 1;

	CACHE_STORE(point->misses, misses);
	return misses > PATIENT_MISSES && misses % MISSES_FOR_A_RECORD &&
	       !hook_has_breakpoint((void (*)(void))debug_block.deopt_hook);
}

static bool log_event(uint64_t start, uint32_t id, const struct deopt_event **event)
{
	struct known_point *point = entry_for(start, id);
	struct deopt_place place;

	if (!read_place(point, start, id, &place))
		return log_in_full(point, start, id, event);
	*event = deopt_log_repeat(place);
	if (*event)
		return true;
	if (!may_skip_record(point))
		return log_in_full(point, start, id, event);
	deopt_log_skip();
	return true;
}

int jitreg_deoptimized(const void *start, uint32_t id, const void *ucontext)
{
	const struct deopt_event *event;

	if (!log_event((uintptr_t)start, id, &event))
		return -ENOENT;
	if (__atomic_load_n(&profile_wants_deopts, __ATOMIC_ACQUIRE))
		profile_note_deopt((uintptr_t)start, id, ucontext, __builtin_return_address(0));
	if (event)
		debug_block.deopt_hook(event);
	return 0;
}
