/* A function's .eh_frame records: writing them from the source that its description names, and
 * finding them in an image. */
#ifndef DWARFGEN_IMAGE_FRAMES_H
#define DWARFGEN_IMAGE_FRAMES_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/problem.h"
#include "dwarfgen/base/writer.h"
#include "dwarfgen/cfi/read.h"
#include "dwarfgen/image/function.h"

/* The records refer to a common CIE at the start of out. */
int frames_write(struct writer *out, const struct architecture *target,
		 const struct jitreg_code *code, struct problem *problem);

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
