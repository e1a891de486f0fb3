/* Turns a description's steps into unwind changes. */
#ifndef DWARFGEN_CFI_STEPS_H
#define DWARFGEN_CFI_STEPS_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/cfi/write.h"

/* Checks code->steps and writes them as one FDE for the whole code. */
int steps_write(struct writer *out, const struct architecture *target,
		const struct jitreg_code *code, struct problem *problem);

#endif
