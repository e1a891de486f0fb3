/* Turns a description's steps into unwind changes. */
#ifndef DWARFGEN_CFI_STEPS_H
#define DWARFGEN_CFI_STEPS_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/cfi/write.h"

/* Checks steps, which need not be the code's own, and writes them as one FDE for all of it. */
int steps_write_these(struct writer *out, const struct architecture *target,
		      const struct jitreg_code *code, const struct jitreg_step *steps, size_t count,
		      struct problem *problem);

static inline int steps_write(struct writer *out, const struct architecture *target,
			      const struct jitreg_code *code, struct problem *problem)
{
	return steps_write_these(out, target, code, code->steps, code->step_count, problem);
}

#endif
