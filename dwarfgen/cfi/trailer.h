/* The trailer of a code object, as V8 lays it out:
 *
 *     | instructions | padding to 8 | uint64 size | size bytes of unwinding information |
 */
#ifndef DWARFGEN_CFI_TRAILER_H
#define DWARFGEN_CFI_TRAILER_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/cfi/read.h"
#include "dwarfgen/cfi/write.h"

/* Finds the unwinding information. Reads nothing past code->object_size. */
int trailer_find(const struct jitreg_code *code, struct cfi_section *section,
		 struct problem *problem);

/* Makes a trailer from code->steps, and copies it behind the instructions in object, unless that
 * is NULL. Returns its size. */
ptrdiff_t trailer_write(const struct architecture *target, const struct jitreg_code *code,
			uint8_t *object, size_t object_size, struct problem *problem);

#endif
