/* A function's .eh_frame records: writing them from the source that its description names, and
 * finding them in an image. */
#ifndef DWARFGEN_IMAGE_FRAMES_H
#define DWARFGEN_IMAGE_FRAMES_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/problem.h"
#include "dwarfgen/base/writer.h"
#include "dwarfgen/cfi/fde-index.h"
#include "dwarfgen/image/function.h"

/* The records refer to a common CIE at the start of out. indexes may be NULL. */
int frames_write_in_batch(struct writer *out, const struct architecture *target,
			  const struct jitreg_code *code, struct fde_index **indexes,
			  struct problem *problem);

static inline int frames_write(struct writer *out, const struct architecture *target,
			       const struct jitreg_code *code, struct problem *problem)
{
	return frames_write_in_batch(out, target, code, NULL, problem);
}

/* The image's section up to the end of the function's records, which start at *offset. */
static inline struct cfi_section frames_of(const struct function *function, size_t *offset)
{
	*offset = function_part_offset(function, PART_FRAMES);
	return (struct cfi_section){
		.bytes = function->table->parts[PART_FRAMES],
		.size = *offset + function_part_size(function, PART_FRAMES),
	};
}

#endif
