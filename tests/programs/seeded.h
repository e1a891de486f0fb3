/* Random numbers that are the same in every run and thread. */
#ifndef TESTS_SEEDED_H
#define TESTS_SEEDED_H

#include <stdint.h>

static inline uint32_t random_below(uint32_t limit)
{
	static __thread uint64_t state = 1;

	state = state * UINT64_C(6364136223846793005) + 1;
	return (uint32_t)((state >> 32) * limit >> 32);
}

#endif
