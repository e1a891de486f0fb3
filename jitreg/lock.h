/* The registry's lock, and the library's life in the process: fork and unloading. */
#ifndef JITREG_LOCK_H
#define JITREG_LOCK_H

#include <stdbool.h>

/* Every change is made between these two. */
void registry_lock(void);
void registry_unlock(void);

/* For those who must not wait: the thread that has the lock may be waiting for them. */
bool registry_try_lock(void);

#endif
