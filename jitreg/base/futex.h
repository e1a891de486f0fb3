/* Sleeping on a 32-bit word. Unlike the C library's waits, these are no cancellation points. */
#ifndef JITREG_BASE_FUTEX_H
#define JITREG_BASE_FUTEX_H

#include "dwarfgen/base/clock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FOR_EVER UINT64_MAX

/* musl has no <linux/futex.h>. */
enum { PRIVATE_FUTEX_WAIT = 128, PRIVATE_FUTEX_WAKE = 129 };

/* Returns at once if the word has another value, and may return early. */
static inline void futex_wait(const void *word, uint32_t value, uint64_t nanoseconds)
{
	struct timespec limit = timespec_of(nanoseconds);
	int saved = errno;

	syscall(SYS_futex, word, PRIVATE_FUTEX_WAIT, value,
		nanoseconds == FOR_EVER ? NULL : &limit);
	errno = saved;
}

static inline void futex_wake_one(const void *word)
{
	syscall(SYS_futex, word, PRIVATE_FUTEX_WAKE, 1);
}

#endif
