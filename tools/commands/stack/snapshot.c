#include "tools/commands/stack/snapshot.h"

#include "tools/target/procfs.h"
#include "tools/walk/source-positions.h"

void snapshot_prepare(struct snapshot *snapshot, struct walker_options options)
{
	options.logged_code = &snapshot->logged_code;
	snapshot->walker = walker_create(&snapshot->space, &options);
	snapshot->root = options.sysroot ? copy_string(options.sysroot)
					 : address_space_path(&snapshot->space, "");
	snapshot->source_maps.root = *snapshot->root ? snapshot->root : NULL;
	snapshot->source_maps.time = snapshot->space.written;
}

void snapshot_forget_threads(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->threads.count; i++) {
		free(snapshot->threads.items[i].name);
		stack_deinit(&snapshot->threads.items[i].stack);
	}
	snapshot->threads.count = 0;
}

void snapshot_deinit(struct snapshot *snapshot)
{
	free(snapshot->root);
	snapshot_forget_threads(snapshot);
	free(snapshot->threads.items);
	free(snapshot->messages.items);
	source_maps_deinit(&snapshot->source_maps);
	if (snapshot->walker)
		walker_destroy(snapshot->walker);
	code_map_deinit(&snapshot->logged_code);
	address_space_deinit(&snapshot->space);
}

static char *name_of_thread(const struct address_space *space, const struct thread_stack *thread)
{
	if (thread->stack.thread_name)
		return copy_string(thread->stack.thread_name);
	if (space->task)
		return proc_thread_name(thread->id);
	/* A core has the name of the first thread only. */
	return thread->id == space->pid && space->program ? copy_string(space->program) : NULL;
}

void snapshot_take_messages(struct snapshot *snapshot)
{
	for (const char *message; (message = walker_next_message(snapshot->walker));)
		ARRAY_PUSH(&snapshot->messages, message);
}

void snapshot_name(struct snapshot *snapshot, struct thread_stack *thread, bool maps_sources)
{
	walker_name(snapshot->walker, &thread->stack);
	if (maps_sources)
		map_stack_to_sources(&snapshot->source_maps, &thread->stack);
	thread->name = name_of_thread(&snapshot->space, thread);
	if (thread->stack.end)
		walker_report_obstacles(snapshot->walker);
	snapshot_take_messages(snapshot);
}
