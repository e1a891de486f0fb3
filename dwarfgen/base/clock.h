/* Time, in nanoseconds. */
#ifndef DWARFGEN_BASE_CLOCK_H
#define DWARFGEN_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* 0 if it cannot be read, as that of a thread that has ended. */
static inline uint64_t read_clock(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t nanoseconds)
{
	return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}

#endif
