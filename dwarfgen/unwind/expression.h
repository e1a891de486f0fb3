/* Evaluates the DWARF expressions of unwind rules. Async-signal-safe, and bounded for any input. */
#ifndef DWARFGEN_UNWIND_EXPRESSION_H
#define DWARFGEN_UNWIND_EXPRESSION_H

#include "dwarfgen/unwind/step.h"

enum { EXPRESSION_STACK_LIMIT = 32 };

/* In the step's current frame. cfa is NULL if the rule is the CFA's own. */
enum jitreg_walk_end unwind_expression(struct unwind_step *step, const struct unwind_rule *rule,
				       const uint64_t *cfa, uint64_t *result);

#endif
