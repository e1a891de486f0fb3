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

struct snapshot {
	struct address_space space;
	struct code_map logged_code;
	struct walker *walker;
	ARRAY(struct thread_stack) threads;
	struct source_maps source_maps;
	uint64_t pause_nanoseconds;
	ARRAY(const char *) messages;
};

void print_stacks(const struct snapshot *snapshot, bool folds);
void print_stacks_as_json(const struct snapshot *snapshot);

#endif
