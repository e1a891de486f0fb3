/* What the benchmarks share: a clock, resident memory and seeded random numbers. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static inline double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Anonymous memory, counted page by page: the kernel's quicker counters lag behind. */
static inline double resident_bytes(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "re");
	double kilobytes = 0;
	char line[128];

	while (file && fgets(line, sizeof line, file))
		if (sscanf(line, "Anonymous: %lf", &kilobytes) == 1)
			break;
	if (file)
		fclose(file);
	return kilobytes * 1024;
}

static inline uint32_t random_below(uint32_t limit)
{
	static uint64_t state = 1;

	state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)((state >> 32) * limit >> 32);
}

/* The numbers below count, in order or shuffled. The caller frees them. */
static inline uint32_t *numbers(uint32_t count, int shuffled)
{
	uint32_t *all = (uint32_t *)calloc(count, sizeof *all);

	if (!all)
		abort();
	for (uint32_t i = 0; i < count; i++) {
		uint32_t other = shuffled ? random_below(i + 1) : i;

		all[i] = all[other];
		all[other] = i;
	}
	return all;
}

#endif
