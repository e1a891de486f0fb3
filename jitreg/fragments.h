/* Encodes a description that continues the frame of other code, registered or native. */
#ifndef JITREG_FRAGMENTS_H
#define JITREG_FRAGMENTS_H

#include "dwarfgen/image/draft.h"
#include "jitreg/interpreters/interpreting-steps.h"

int draft_add_fragment(struct draft *draft, const struct jitreg_code *code,
		       struct problem *problem);

/* draft_add() for any description of this process. Call it without the registry's lock. */
static inline int draft_add_here(struct draft *draft, const struct jitreg_code *code,
				 struct problem *problem)
{
	if (LIKELY(!((uintptr_t)code->continues | (uintptr_t)code->interpreter)))
		return draft_add(draft, code, problem);
	return (code->continues ? draft_add_fragment : draft_add_interpreting)(draft, code,
									       problem);
}

#endif
