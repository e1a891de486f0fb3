#include "jitreg/store/spans.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANES = 4 };
typedef int32_t lanes __attribute__((vector_size(LANES * sizeof(int32_t)), aligned(16), may_alias));

static size_t blocks_for(size_t count)
{
	return (count + SPANS_PER_BLOCK - 1) / SPANS_PER_BLOCK;
}

static size_t bounds_for(size_t capacity)
{
	return capacity > SPANS_PER_BLOCK ? blocks_for(blocks_for(capacity)) : 0;
}

size_t spans_footprint(size_t capacity)
{
	return (bounds_for(capacity) + blocks_for(capacity)) * sizeof(struct span_block);
}

void spans_init(struct spans *spans, void *memory, size_t capacity, uint64_t base)
{
	*spans = (struct spans){
		.base = base,
		.bounds = bounds_for(capacity) ? memory : NULL,
		.blocks = (struct span_block *)memory + bounds_for(capacity),
	};
}

/* Makes the span at index cover the range too. */
static inline void widen(struct span_block *blocks, uint32_t index, bool is_new, int32_t start,
			 int32_t end)
{
	struct span_block *block = &blocks[index / SPANS_PER_BLOCK];
	uint32_t slot = index % SPANS_PER_BLOCK;

	if (is_new && !slot) {
		for (int i = 0; i < SPANS_PER_BLOCK; i++) {
			block->starts[i] = INT32_MAX;
			block->ends[i] = INT32_MIN;
		}
	}
	if (!is_new) {
		start = start < block->starts[slot] ? start : block->starts[slot];
		end = end > block->ends[slot] ? end : block->ends[slot];
	}
	__atomic_store_n(&block->starts[slot], start, __ATOMIC_RELAXED);
	__atomic_store_n(&block->ends[slot], end, __ATOMIC_RELEASE);
}

void spans_append(struct spans *spans, uint64_t start, uint64_t end)
{
	int32_t low = (int32_t)(start - spans->base);
	int32_t high = (int32_t)(end - spans->base);
	uint32_t index = spans->count;

	widen(spans->blocks, index, true, low, high);
	if (spans->bounds)
		widen(spans->bounds, index / SPANS_PER_BLOCK, index % SPANS_PER_BLOCK == 0, low,
		      high);
	__atomic_store_n(&spans->count, index + 1, __ATOMIC_RELEASE);
}

void spans_erase(struct spans *spans, uint32_t index)
{
	__atomic_store_n(&spans->blocks[index / SPANS_PER_BLOCK].ends[index % SPANS_PER_BLOCK],
			 INT32_MIN, __ATOMIC_RELAXED);
	/* A reader that sees any of what follows must then find the span erased. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline unsigned bit_for_each_lane(const lanes quarters[4])
{
#ifdef __SSE2__
	return (unsigned)_mm_movemask_epi8(
		_mm_packs_epi16(_mm_packs_epi32((__m128i)quarters[0], (__m128i)quarters[1]),
				_mm_packs_epi32((__m128i)quarters[2], (__m128i)quarters[3])));
#else
	const lanes bits = {1, 2, 4, 8};
	lanes all = (quarters[0] & bits) | (quarters[1] & bits << 4) | (quarters[2] & bits << 8) |
		    (quarters[3] & bits << 12);

	return (unsigned)(all[0] | all[1] | all[2] | all[3]);
#endif
}

/* These loads race with a writer by design: spans_get() confirms each hit. */
__attribute__((no_sanitize("thread"))) static inline unsigned
overlapping(const struct span_block *block, int32_t low, int32_t high)
{
	const lanes *starts = (const lanes *)block->starts;
	const lanes *ends = (const lanes *)block->ends;
	lanes hits[SPANS_PER_BLOCK / LANES];

#pragma GCC unroll 4
	for (int i = 0; i < SPANS_PER_BLOCK / LANES; i++)
		hits[i] = (starts[i] < high) & (ends[i] > low);
	return bit_for_each_lane(hits);
}

static int32_t clamped_offset(uint64_t address, uint64_t base)
{
	if (address >= base)
		return (int32_t)min_u64(address - base, SPANS_REACH);
	return -(int32_t)min_u64(base - address, SPANS_REACH);
}

struct span_search spans_search(const struct spans *spans, uint64_t start, uint64_t end)
{
	return (struct span_search){
		.spans = spans,
		.first_block = -(uint32_t)SPANS_PER_BLOCK,
		.low = clamped_offset(start, spans->base),
		.high = clamped_offset(end, spans->base),
		.block_count =
			(uint32_t)blocks_for(__atomic_load_n(&spans->count, __ATOMIC_ACQUIRE)),
	};
}

/* Goes on to the next block with a hit. */
static bool find_hits(struct span_search *search)
{
	const struct spans *spans = search->spans;
	unsigned candidates = search->candidate_blocks;
	uint32_t first = search->first_block;

	for (;;) {
		for (; candidates; candidates &= candidates - 1) {
			uint32_t block = first + (uint32_t)__builtin_ctz(candidates);
			unsigned hits =
				overlapping(&spans->blocks[block], search->low, search->high);

			if (!hits)
				continue;
			search->hits = hits;
			search->block = block;
			search->first_block = first;
			search->candidate_blocks = candidates & (candidates - 1);
			return true;
		}
		first += SPANS_PER_BLOCK;
		if (first >= search->block_count)
			return false;
		candidates = spans->bounds ? overlapping(&spans->bounds[first / SPANS_PER_BLOCK],
							 search->low, search->high)
					   : 1;
	}
}

bool spans_next(struct span_search *search, struct span *span)
{
	while (search->hits || find_hits(search)) {
		uint32_t index =
			search->block * SPANS_PER_BLOCK + (uint32_t)__builtin_ctz(search->hits);

		search->hits &= search->hits - 1;
		if (spans_get(search->spans, index, span) &&
		    (int32_t)(span->start - search->spans->base) < search->high &&
		    (int32_t)(span->end - search->spans->base) > search->low)
			return true;
	}
	return false;
}
