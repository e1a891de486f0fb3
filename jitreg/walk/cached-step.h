/* The iterator's step from a cached rule. Unlike jitreg_backtrace(), it must also describe the
 * frame and recover every saved register, so its entries have details. Async-signal-safe. */
#ifndef JITREG_WALK_CACHED_STEP_H
#define JITREG_WALK_CACHED_STEP_H

#include "jitreg/walk/rule-cache.h"
#include "jitreg/walk/walk.h"

/* Adds the row to a rule that has its proof and flags. False if it has no such form. */
bool row_compress(const struct unwind_row *row, struct cached_rule *rule);

/* False if the row saves a register anywhere but in a slot near the CFA. */
bool details_init(union rule_details *details, const struct unwind_row *row,
		  const struct jitreg_frame *frame);

/* Does what the full step would do for the current frame, or nothing if it returns false. */
bool step_by_cache(struct walk *walk);

#endif
