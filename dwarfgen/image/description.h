/* The rules and limits of a description. Code that encodes one may rely on them once
 * description_check() has passed; unwind information is checked as it is read. */
#ifndef DWARFGEN_IMAGE_DESCRIPTION_H
#define DWARFGEN_IMAGE_DESCRIPTION_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/limits.h"

/* Of the function's own strings, which the check has to measure anyway. */
struct own_lengths {
	size_t name, file;
};

int description_measure(const struct architecture *target, const struct jitreg_code *code,
			struct own_lengths *lengths, struct problem *problem);

static inline int description_check(const struct architecture *target,
				    const struct jitreg_code *code, struct problem *problem)
{
	return description_measure(target, code, &(struct own_lengths){0}, problem);
}

/* The file of an inlining id, or NULL. */
static inline const char *description_file(const struct jitreg_code *code, uint32_t inlined)
{
	for (; inlined; inlined = code->inlines[inlined - 1].parent) {
		const struct jitreg_inline *call = &code->inlines[inlined - 1];

		if (call->name || (call->file && *call->file))
			return call->file;
	}
	return code->file;
}

/* Whether it has more types than the basic ones of its variables. */
static inline bool description_has_types(const struct jitreg_code *code)
{
	return code->type_count | code->has_return_type;
}

#endif
