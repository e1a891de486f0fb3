/* The registry's lock, and the library's life in the process: fork and unloading. */
#ifndef JITREG_LOCK_H
#define JITREG_LOCK_H

/* Every change is made between these two. */
void registry_lock(void);
void registry_unlock(void);

#endif
