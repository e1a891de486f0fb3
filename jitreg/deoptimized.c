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
	return LOAD_RELAXED(point->changes) ==
	       (uint32_t)rule_cache_count(LOAD_RELAXED(point->counter));
}

/* The point's own entry, or else the one to give up. */
static struct known_point *entry_for(uint64_t start, uint32_t id)
{
	struct known_point *set = points[hash_word(hash_word(0, start), id) % POINT_SETS];
	struct known_point *spare = set;

	for (int way = 0; way < POINT_WAYS; way++)
		if (LOAD_RELAXED(set[way].start) == start && LOAD_RELAXED(set[way].id) == id)
			return &set[way];
	for (int way = 1; way < POINT_WAYS; way++)
		if (LOAD_RELAXED(set[way].version) < LOAD_RELAXED(spare->version))
			spare = &set[way];
	return spare;
}

static bool read_place(const struct known_point *point, uint64_t start, uint32_t id,
		       struct deopt_place *place)
{
	uint32_t version = __atomic_load_n(&point->version, __ATOMIC_ACQUIRE);
	bool is_right = version && LOAD_RELAXED(point->start) == start &&
			LOAD_RELAXED(point->id) == id && is_current(point);

	*place = (struct deopt_place){LOAD_RELAXED(point->tag), LOAD_RELAXED(point->index)};
	return is_right && was_read_whole(&point->version, version);
}

static void remember(struct known_point *point, const struct known_point *news)
{
	if (!try_to_begin_write(&point->version))
		return;
	if (LOAD_RELAXED(point->tag) != news->tag)
		STORE_RELAXED(point->misses, 0);
	STORE_RELAXED(point->start, news->start);
	STORE_RELAXED(point->id, news->id);
	STORE_RELAXED(point->changes, news->changes);
	STORE_RELAXED(point->counter, news->counter);
	STORE_RELAXED(point->index, news->index);
	STORE_RELAXED(point->tag, news->tag);
	end_write(&point->version);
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
	uint32_t misses = LOAD_RELAXED(point->misses) + 1;

	STORE_RELAXED(point->misses, misses);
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
