/* Sorts by address. With qsort(), that was half of the cost of adding code in random order, and
 * most of the time of a report on a large program. */
#ifndef DWARFGEN_BASE_SORT_H
#define DWARFGEN_BASE_SORT_H

#include "dwarfgen/base/basics.h"

#include <stdlib.h>

enum { SORT_DIGIT_BITS = 8, SORT_DIGITS = 1 << SORT_DIGIT_BITS };

/* How the items lie in memory. The key is a uint64_t. */
struct sort_layout {
	size_t size, key_offset;
};

static inline uint64_t sort_key(const uint8_t *items, size_t index, struct sort_layout layout)
{
	return load_u64(items + index * layout.size + layout.key_offset);
}

static ALWAYS_INLINE void sort_by_digit(uint8_t *to, const uint8_t *from, size_t count,
					struct sort_layout layout, int shift)
{
	uint32_t places[SORT_DIGITS] = {0};

	for (size_t i = 0; i < count; i++)
		places[(sort_key(from, i, layout) >> shift) % SORT_DIGITS]++;
	for (uint32_t digit = 0, sum = 0; digit < SORT_DIGITS; digit++) {
		sum += places[digit];
		places[digit] = sum - places[digit];
	}
	for (size_t i = 0; i < count; i++)
		memcpy(to + layout.size *
				       places[(sort_key(from, i, layout) >> shift) % SORT_DIGITS]++,
		       from + i * layout.size, layout.size);
}

/* A stable radix sort, over only those digits that differ. False if out of memory. It is inline so
 * that the items' size is a constant. */
static inline bool sort_by_key(void *items, size_t count, struct sort_layout layout)
{
	uint64_t differing_bits = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		is_sorted &= sort_key(items, i - 1, layout) <= sort_key(items, i, layout);
		differing_bits |= sort_key(items, i, layout) ^ sort_key(items, 0, layout);
	}
	if (is_sorted)
		return true;

	uint8_t *buffers[2] = {items, malloc(count * layout.size)};
	int current = 0;

	if (!buffers[1])
		return false;
	for (; differing_bits; current = !current) {
		int shift = __builtin_ctzll(differing_bits);

		sort_by_digit(buffers[!current], buffers[current], count, layout, shift);
		differing_bits &= ~((uint64_t)(SORT_DIGITS - 1) << shift);
	}
	if (current)
		memcpy(items, buffers[1], count * layout.size);
	free(buffers[1]);
	return true;
}

#define SORT_BY(items, count, field)                                                               \
	sort_by_key(items, count,                                                                  \
		    (struct sort_layout){sizeof *(items), offsetof(__typeof__(*(items)), field)})

#endif
