/* Reads back what dwarfgen/image/entries/types.c writes, for variables.c. */
#ifndef TOOLS_FORMATS_IMAGE_TYPES_H
#define TOOLS_FORMATS_IMAGE_TYPES_H

#include "tools/formats/image/details.h"

void image_types_clear(struct image_details *details);

/* Takes one of a function's entries, in their order, if it is part of a type. offset counts from
 * the unit's start, and prefix is "" or the namespaces around it. False if it is damaged. */
bool image_types_add(struct image_details *details, const uint8_t *entry, uint32_t offset,
		     const char *prefix);

/* Until this, the types of the description and its variables are offsets of entries. */
bool image_types_resolve(struct image_details *details, struct jitreg_code *code);

#endif
