/* The one lock of all writers. Releasing it frees what they have retired, if no reader is left. */
#ifndef JITREG_BASE_LOCK_H
#define JITREG_BASE_LOCK_H

#include <stdbool.h>

void registry_lock(void);
void registry_unlock(void);

/* For those who must not wait: the thread that has the lock may be waiting for them. */
bool registry_try_lock(void);

#endif
