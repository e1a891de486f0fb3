/* Joins the files of one process into the code that it had last.
 *
 * The files share no clock, but each tells the same story, and may stop early. So for each range
 * the file that has used it most often is the newest, and of two that have used it as often, one
 * that has seen its code go. Where that does not decide, the file that was added later wins. */
#ifndef TOOLS_COMMANDS_CONVERT_JOIN_H
#define TOOLS_COMMANDS_CONVERT_JOIN_H

#include "tools/commands/convert/history.h"

struct code_join {
	struct intern_table strings;
	struct intern_table ranges; /* From a struct address_range to a struct joined_range. */
	ARRAY(struct joined_code {
		uint64_t start;
		size_t rank;
		struct runtime_code *code;
	})
	codes;
	size_t file_count;
	const struct architecture *target;  /* NULL if no file says. */
	ARRAY(uint64_t) builtins_distances; /* To each further copy of V8's builtins. */
};

void code_join_init(struct code_join *join);
void code_join_deinit(struct code_join *join);

static inline const struct architecture *code_join_target(const struct code_join *join)
{
	return join->target ?: HOST_ARCHITECTURE;
}

/* Takes the code out of a history whose strings are the join's. */
void code_join_add(struct code_join *join, struct code_history *history);

/* Call after the last add. It fills in codes. */
void code_join_collect(struct code_join *join);

void code_join_note_builtins(struct code_join *join, uint64_t distance);

/* Adds a copy of code that no file has. It loses to any that it overlaps. */
void code_join_add_derived(struct code_join *join, const struct runtime_code *code);

/* Puts codes in order of address, without those that are NULL or overlap one of a higher rank. */
void code_join_sort(struct code_join *join);

#endif
