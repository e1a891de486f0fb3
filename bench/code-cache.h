/* Two ways in which JITs hand out memory for code and use it again. They deal in offsets only. */
#ifndef BENCH_CODE_CACHE_H
#define BENCH_CODE_CACHE_H

#include "bench/measure.h"

#include <string.h>

enum policy { FIRST_FIT, SIZE_CLASSES };

enum { CODE_ALIGNMENT = 32, SLAB_SIZE = 64 << 10, CLASS_COUNT = 16, MOST_HOLES = 1 << 18 };

struct place {
	uint32_t offset, size;
};

struct code_cache {
	enum policy policy;
	uint32_t top;
	/* First fit has one list, in order of address. A class uses its latest hole first. */
	struct holes {
		struct place items[MOST_HOLES];
		uint32_t count;
	} holes[CLASS_COUNT];
};

/* Most functions are small, and a few take more than a page. */
static inline uint32_t draw_code_size(void)
{
	uint32_t percentile = random_below(100);

	return 64 + random_below(percentile < 70 ? 160 : percentile < 95 ? 1200 : 6000);
}

static inline uint32_t size_class(uint32_t size)
{
	return 32 - (uint32_t)__builtin_clz(size - 1);
}

static inline uint32_t room_for(const struct code_cache *cache, uint32_t size)
{
	return cache->policy == FIRST_FIT ? (size + CODE_ALIGNMENT - 1) & -CODE_ALIGNMENT
					  : 1U << size_class(size);
}

static inline void drop_hole(struct holes *holes, struct place *hole)
{
	memmove(hole, hole + 1, (size_t)(holes->items + --holes->count - hole) * sizeof *hole);
}

static inline struct place cache_allocate(struct code_cache *cache, uint32_t size)
{
	uint32_t room = room_for(cache, size);
	struct holes *holes = &cache->holes[cache->policy == FIRST_FIT ? 0 : size_class(size)];
	struct place *end = holes->items + holes->count;
	struct place *hole = cache->policy == FIRST_FIT || !holes->count ? holes->items : end - 1;

	while (hole < end && hole->size < room)
		hole++;
	if (hole == end) {
		*hole = (struct place){cache->top, cache->policy == FIRST_FIT ? room : SLAB_SIZE};
		cache->top += hole->size;
		holes->count++;
	}

	struct place place = {hole->offset, size};

	*hole = (struct place){hole->offset + room, hole->size - room};
	if (!hole->size)
		drop_hole(holes, hole);
	return place;
}

static inline void join_with_next_hole(struct holes *holes, struct place *hole)
{
	if (hole + 1 < holes->items + holes->count && hole->offset + hole->size == hole[1].offset) {
		hole->size += hole[1].size;
		drop_hole(holes, hole + 1);
	}
}

static inline void cache_free(struct code_cache *cache, struct place place)
{
	int keeps_order = cache->policy == FIRST_FIT;
	struct holes *holes = &cache->holes[keeps_order ? 0 : size_class(place.size)];
	struct place *hole = holes->items + holes->count++;

	for (; keeps_order && hole > holes->items && hole[-1].offset > place.offset; hole--)
		*hole = hole[-1];
	*hole = (struct place){place.offset, room_for(cache, place.size)};
	if (keeps_order)
		join_with_next_hole(holes, hole);
	if (keeps_order && hole > holes->items)
		join_with_next_hole(holes, hole - 1);
}

#endif
