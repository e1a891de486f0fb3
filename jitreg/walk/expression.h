/* Evaluates the DWARF expressions of unwind rules. Async-signal-safe, and bounded for any input. */
#ifndef JITREG_WALK_EXPRESSION_H
#define JITREG_WALK_EXPRESSION_H

#include "jitreg/walk/walk.h"

/* In the walk's current frame. cfa is NULL if the rule is the CFA's own. */
enum jitreg_walk_end expression_evaluate(struct walk *walk, const struct unwind_rule *rule,
					 const uint64_t *cfa, uint64_t *result);

#endif
