/* Takes the place of the clock by which the library times a debugger's stops, so that its merges do
 * not depend on the machine. While the clock stands still they are free, and it makes all it can.
 */
#ifndef TESTS_STOP_CLOCK_H
#define TESTS_STOP_CLOCK_H

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long stop_clock_ns;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
	if (clock != CLOCK_MONOTONIC_RAW)
		return (int)syscall(SYS_clock_gettime, clock, now);
	*now = (struct timespec){stop_clock_ns / 1000000000, stop_clock_ns % 1000000000};
	return 0;
}

#endif
