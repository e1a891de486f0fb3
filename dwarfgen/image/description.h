/* The rules and limits of a description. Code that encodes one may rely on them once
 * description_check() has passed; unwind information is checked as it is read. */
#ifndef DWARFGEN_IMAGE_DESCRIPTION_H
#define DWARFGEN_IMAGE_DESCRIPTION_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/limits.h"

int description_check(const struct architecture *target, const struct jitreg_code *code,
		      struct problem *problem);

/* The file of an inlining id, or NULL. */
static inline const char *description_file(const struct jitreg_code *code, uint32_t inlined)
{
	return inlined ? code->inlines[inlined - 1].file : code->file;
}

#endif
