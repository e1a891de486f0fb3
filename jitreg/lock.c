#include "jitreg/lock.h"

#include "jitreg/map.h"
#include "jitreg/memory.h"
#include "jitreg/outputs.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void registry_lock(void)
{
	pthread_mutex_lock(&mutex);
	debugger_begin_change();
}

bool registry_try_lock(void)
{
	if (pthread_mutex_trylock(&mutex))
		return false;
	debugger_begin_change();
	return true;
}

void registry_unlock(void)
{
	debugger_end_change();
	if (outputs_are_on())
		outputs_flush();
	retire_collect();
	pthread_mutex_unlock(&mutex);
}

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
	if (pthread_mutex_trylock(&mutex))
		return;
	if (map_is_open() && !map_group_count()) {
		map_close();
		retire_collect();
		memory_trim();
	}
	pthread_mutex_unlock(&mutex);
}
