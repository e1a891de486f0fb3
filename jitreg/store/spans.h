/* Finds the functions of one image that overlap a range.
 *
 * Spans are kept in the order in which they came, so that readers need no lock. They are compared
 * a block at a time, and a second level with each block's bounds rules most blocks out. */
#ifndef JITREG_STORE_SPANS_H
#define JITREG_STORE_SPANS_H

#include "dwarfgen/base/basics.h"

enum { SPANS_PER_BLOCK = 16 };

/* Offsets from the base. An erased or unused span ends at INT32_MIN. */
struct span_block {
	int32_t starts[SPANS_PER_BLOCK], ends[SPANS_PER_BLOCK];
};

struct spans {
	uint64_t base;
	struct span_block *bounds, *blocks; /* bounds is NULL if there is one block. */
	uint32_t count;
};

/* How far from the base a span may lie. */
enum { SPANS_REACH = 1 << 30 };

size_t spans_footprint(size_t capacity);
void spans_init(struct spans *spans, void *memory, size_t capacity, uint64_t base);

static inline bool spans_reach(const struct spans *spans, uint64_t start, uint64_t end)
{
	return start - spans->base + SPANS_REACH <= 2 * (uint64_t)SPANS_REACH &&
	       end - spans->base + SPANS_REACH <= 2 * (uint64_t)SPANS_REACH;
}

void spans_append(struct spans *spans, uint64_t start, uint64_t end);
void spans_erase(struct spans *spans, uint32_t index);

/* The rest is async-signal-safe, and may run beside the two calls above. */

struct span {
	uint64_t start, end;
	uint32_t index;
};

/* False if it is erased. */
static inline bool spans_get(const struct spans *spans, uint32_t index, struct span *span)
{
	const struct span_block *block = &spans->blocks[index / SPANS_PER_BLOCK];
	int64_t end = __atomic_load_n(&block->ends[index % SPANS_PER_BLOCK], __ATOMIC_ACQUIRE);
	int64_t start = __atomic_load_n(&block->starts[index % SPANS_PER_BLOCK], __ATOMIC_RELAXED);

	*span = (struct span){spans->base + (uint64_t)start, spans->base + (uint64_t)end, index};
	return end != INT32_MIN;
}

struct span_search {
	const struct spans *spans;
	int32_t low, high;
	uint32_t block_count, first_block, block;
	unsigned candidate_blocks, hits; /* Bit masks, from first_block and within block. */
};

struct span_search spans_search(const struct spans *spans, uint64_t start, uint64_t end);
bool spans_next(struct span_search *search, struct span *span);

#endif
