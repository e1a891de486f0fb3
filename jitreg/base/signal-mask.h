/* Keeps handlers away from a stretch of code that none may jump out of. Async-signal-safe. */
#ifndef JITREG_BASE_SIGNAL_MASK_H
#define JITREG_BASE_SIGNAL_MASK_H

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns the mask to restore. */
static inline uint64_t block_signals(void)
{
	uint64_t all = UINT64_MAX, old = 0;

	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof old);
	return old;
}

static inline void restore_signals(uint64_t mask)
{
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

#endif
