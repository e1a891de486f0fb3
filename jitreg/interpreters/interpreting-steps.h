/* Encodes a description that has an interpreter, by spelling out each JITREG_STEP_INTERPRETING. */
#ifndef JITREG_INTERPRETERS_INTERPRETING_STEPS_H
#define JITREG_INTERPRETERS_INTERPRETING_STEPS_H

#include "dwarfgen/image/draft.h"

int draft_add_interpreting(struct draft *draft, const struct jitreg_code *code,
			   struct problem *problem);

#endif
