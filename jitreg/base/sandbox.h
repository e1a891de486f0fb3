/* Whether the host has called jitreg_sandbox().
 *
 * From then on the library makes only the system calls for memory: mmap, munmap, madvise, those of
 * malloc, and futex when threads meet at the lock. Code that needs any other call asks here first,
 * and does without. docs/system-calls.md has the lists. */
#ifndef JITREG_BASE_SANDBOX_H
#define JITREG_BASE_SANDBOX_H

#include <stdbool.h>

/* Set once, under the registry's lock, and never cleared. */
extern bool sandbox_flag __attribute__((visibility("hidden")));

/* Async-signal-safe. */
static inline bool is_sandboxed(void)
{
	return __atomic_load_n(&sandbox_flag, __ATOMIC_RELAXED);
}

/* Set during a walk that only a debugger has caused. A host's filter may kill for
 * process_vm_readv(), and being debugged must not be what makes that call. */
extern _Atomic bool walks_for_debugger __attribute__((visibility("hidden")));

#endif
