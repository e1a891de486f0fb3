/* The library's life in the process: fork and unloading. */
#include "jitreg/base/lock.h"
#include "jitreg/base/memory.h"
#include "jitreg/debugger/announce.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/outputs/thread.h"
#include "jitreg/store/map.h"

#include <pthread.h>
#include <stdlib.h>

static void after_fork_in_child(void)
{
	retire_forget_readers();
	lock_after_fork_in_child();
}

__attribute__((constructor)) static void guard_forks(void)
{
	/* An allocator installs its handlers at its first use. Ours must be newer, to run before
	 * them: it waits for a writer, which may be allocating. */
	void *volatile first_use = malloc(1);

	free(first_use);
	pthread_atfork(lock_before_fork, lock_after_fork_in_parent, after_fork_in_child);
}

/* A child that has come this far gets its files. No thread of ours outlives this. */
static void finish_outputs(void)
{
	bool has_work = __atomic_load_n(&outputs.with_files, __ATOMIC_RELAXED) ||
			output_threads_were_started();

	if (!has_work || !registry_lock_at_exit())
		return;
	outputs_begin_change();
	output_stop(&profile_output);
	output_threads_stop_all();
	registry_unlock();
}

/* For a static copy inside a module that is unloaded; the shared library stays loaded. This runs at
 * exit too, so registered code is left as it is: other threads may still run it, and crash. */
static void leave_if_unused(void)
{
	if (!registry_try_lock())
		return;
	if (map_is_open() && !map_group_count() && !debug_block.objects) {
		debugger_close();
		retire_collect();
		memory_trim();
	}
	registry_unlock();
}

__attribute__((destructor)) static void leave(void)
{
	finish_outputs();
	leave_if_unused();
}
