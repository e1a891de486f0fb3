/* Writes a description's tree of scopes as .debug_info entries: the function, the calls and
 * blocks in it with the ranges that each covers, and the variables of each. */
#ifndef DWARFGEN_IMAGE_ENTRIES_SCOPES_H
#define DWARFGEN_IMAGE_ENTRIES_SCOPES_H

#include "dwarfgen/image/deopt-section.h"

/* name is the offset of the function's name. Sets the note's dialect. A failure is left in one of
 * the parts. */
void scopes_write(struct writer parts[PART_COUNT], const struct jitreg_code *code,
		  struct function_note *note, uint32_t name);

#endif
