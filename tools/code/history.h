/* Follows one file's account of a process, and joins several into the code that it had last.
 *
 * The files share no clock, but each tells the same story, and may stop early. So for each range
 * the file that has used it most often is the newest, and of two that have used it as often, one
 * that has seen its code go. Where that does not decide, the file that was joined later wins.
 * Where both have the same code, it gets all that either knows. */
#ifndef TOOLS_CODE_HISTORY_H
#define TOOLS_CODE_HISTORY_H

#include "tools/code/map.h"

/* It starts as all zeros, but for the first two members. */
struct code_history {
	bool is_alone; /* It will not be joined, and so need not count. */
	/* Not NULL if the file is of the process that this one was forked from. Nothing in it says
	 * when that was, so code that has shared an address is kept only if the child has its
	 * bytes. */
	const struct address_space *child;

	struct code_map map;
	struct intern_table uses; /* From a struct address_range to a uint64_t. */
	bool has_ended;		  /* Its writer has freed all that the map has. */
};

void code_history_deinit(struct code_history *history);

/* For the file's reader. Call code_history_finish() after the last event. */
struct event_sink code_history_sink(struct code_history *history);
void code_history_finish(struct code_history *history);

/* Leaves added fit only for deinit. */
void code_history_join(struct code_history *all, struct code_history *added);

#endif
