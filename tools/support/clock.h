/* Time, in nanoseconds. */
#ifndef TOOLS_SUPPORT_CLOCK_H
#define TOOLS_SUPPORT_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND };

static inline uint64_t monotonic_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

#endif
