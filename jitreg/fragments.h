/* Encodes a description that continues the frame of other code, registered or native. */
#ifndef JITREG_FRAGMENTS_H
#define JITREG_FRAGMENTS_H

#include "dwarfgen/image/draft.h"

int draft_add_fragment(struct draft *draft, const struct jitreg_code *code,
		       struct problem *problem);

/* draft_add() for any description of this process. Call it without the registry's lock. */
static inline int draft_add_here(struct draft *draft, const struct jitreg_code *code,
				 struct problem *problem)
{
	return UNLIKELY(code->continues) ? draft_add_fragment(draft, code, problem)
					 : draft_add(draft, code, problem);
}

#endif
