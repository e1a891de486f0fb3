/* Applies one row of unwind rules to a walk's current frame. Async-signal-safe. */
#ifndef JITREG_WALK_UNWIND_ROW_H
#define JITREG_WALK_UNWIND_ROW_H

#include "jitreg/walk/rule-cache.h"
#include "jitreg/walk/walk.h"

static inline bool rule_keeps_value(const struct unwind_rule *rule)
{
	return rule->kind == RULE_INITIAL || rule->kind == RULE_SAME;
}

/* Sets the frame's CFA, and the caller, which comes as a copy of the current frame. */
enum jitreg_walk_end row_apply(struct walk *walk, const struct unwind_row *row,
			       unsigned return_column);

/* The row at a function's first instruction. */
void row_of_entry(struct unwind_row *row);

/* Adds the row to a rule that has its proof and flags. False if it has no such form. */
bool row_compress(const struct unwind_row *row, struct cached_rule *rule);

#endif
