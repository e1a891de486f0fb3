/* The library's life in the process: fork and unloading. */
#include "jitreg/base/lock.h"
#include "jitreg/base/memory.h"
#include "jitreg/debugger/announce.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/store/map.h"

#include <pthread.h>

static void unlock_in_child(void)
{
	retire_forget_readers();
	outputs_forked();
	registry_unlock();
}

__attribute__((constructor)) static void guard_forks(void)
{
	pthread_atfork(registry_lock, registry_unlock, unlock_in_child);
}

/* For a static copy inside a module that is unloaded; the shared library stays loaded. This runs at
 * exit too, so registered code is left as it is: other threads may still run it, and crash. */
__attribute__((destructor)) static void leave_if_unused(void)
{
	if (!registry_try_lock())
		return;
	if (map_is_open() && !map_group_count()) {
		debugger_close();
		retire_collect();
		memory_trim();
	}
	registry_unlock();
}
