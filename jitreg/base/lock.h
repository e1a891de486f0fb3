/* The one lock of all writers. Releasing it frees what they have retired, if no reader is left.
 *
 * No fork copies another thread's half-made change. Yet the lock is not held across the fork: the
 * program's own fork handlers may run after ours, and wait for a thread that needs it. */
#ifndef JITREG_BASE_LOCK_H
#define JITREG_BASE_LOCK_H

#include <stdbool.h>

void registry_lock(void);
void registry_unlock(void);

/* For those who must not wait: the thread that has the lock may be waiting for them. */
bool registry_try_lock(void);

/* For exit(), which a signal handler may have called with the lock held. Gives up in time. */
bool registry_lock_at_exit(void);

/* Async-signal-safe. Outside the library it is true only in a handler that interrupted a change. */
bool registry_is_locked_by_caller(void);

/* The three handlers for pthread_atfork(). */
void lock_before_fork(void);
void lock_after_fork_in_parent(void);
void lock_after_fork_in_child(void);

#endif
