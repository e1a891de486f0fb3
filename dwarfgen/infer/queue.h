/* A set of numbers that gives up its lowest in constant time: a tree of 64-bit masks. */
#ifndef DWARFGEN_INFER_QUEUE_H
#define DWARFGEN_INFER_QUEUE_H

#include "dwarfgen/base/basics.h"

#include <stdlib.h>

enum { QUEUE_LEVELS = 5, QUEUE_LEVEL_BITS = 6 };

struct queue {
	uint64_t *levels[QUEUE_LEVELS]; /* The last is one word. */
};

/* The numbers are below limit, which is below 2^30. False if out of memory. */
static inline bool queue_init(struct queue *queue, size_t limit)
{
	uint64_t *words = calloc(limit / 32 + QUEUE_LEVELS, sizeof *words);

	queue->levels[0] = words;
	for (int level = 1; words && level < QUEUE_LEVELS; level++)
		queue->levels[level] =
			queue->levels[level - 1] + (limit >> level * QUEUE_LEVEL_BITS) + 1;
	return words;
}

static inline void queue_deinit(struct queue *queue)
{
	free(queue->levels[0]);
}

static inline void queue_add(struct queue *queue, uint32_t number)
{
	for (int level = 0; level < QUEUE_LEVELS; level++, number /= 64)
		queue->levels[level][number / 64] |= UINT64_C(1) << number % 64;
}

static inline bool queue_take(struct queue *queue, uint32_t *lowest)
{
	uint32_t number = 0;

	if (!*queue->levels[QUEUE_LEVELS - 1])
		return false;
	for (int level = QUEUE_LEVELS; level--;)
		number = number * 64 + (uint32_t)__builtin_ctzll(queue->levels[level][number]);
	*lowest = number;
	for (int level = 0; level < QUEUE_LEVELS; level++, number /= 64)
		if (queue->levels[level][number / 64] &= ~(UINT64_C(1) << number % 64))
			break;
	return true;
}

#endif
