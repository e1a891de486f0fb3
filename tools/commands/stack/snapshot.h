/* The stacks of all threads at one instant, and the two ways to print them. */
#ifndef TOOLS_COMMANDS_STACK_SNAPSHOT_H
#define TOOLS_COMMANDS_STACK_SNAPSHOT_H

#include "tools/code/map.h"
#include "tools/formats/source-maps/finder.h"
#include "tools/walk/walker.h"

struct thread_stack {
	pid_t id;
	int signal; /* The one that it died of, or 0. */
	char *name; /* Or NULL. */
	struct stack stack;
};

/* It starts as zeros, but for a space.fd of -1. */
struct snapshot {
	struct address_space space;
	struct code_map logged_code;
	struct walker *walker;
	ARRAY(struct thread_stack) threads;
	char *root;
	struct source_maps source_maps;
	uint64_t pause_nanoseconds;
	ARRAY(const char *) messages;
};

/* Makes the walker, once the space is open. */
void snapshot_prepare(struct snapshot *snapshot, struct walker_options options);
void snapshot_deinit(struct snapshot *snapshot);

void snapshot_forget_threads(struct snapshot *snapshot);

/* Adds the walker's new ones. */
void snapshot_take_messages(struct snapshot *snapshot);

/* Names a thread that was walked, and its frames, and adds any messages. */
void snapshot_name(struct snapshot *snapshot, struct thread_stack *thread, bool maps_sources);

void print_stacks(FILE *out, const struct snapshot *snapshot, bool folds);
void print_stacks_as_json(FILE *out, const struct snapshot *snapshot);
/* If the walker has kept registers, it adds what a debugger needs to unwind. */
void print_thread_as_json(FILE *out, const struct thread_stack *thread);

#endif
