/* Writes a description's unwind information as .eh_frame records, from the source that it names. */
#ifndef DWARFGEN_FRAMES_H
#define DWARFGEN_FRAMES_H

#include "dwarfgen/architecture.h"
#include "dwarfgen/problem.h"
#include "dwarfgen/writer.h"

/* The records refer to a common CIE at the start of out. */
int frames_write(struct writer *out, const struct architecture *target,
		 const struct jitreg_code *code, struct problem *problem);

#endif
