/* Writes arguments and locals: their .debug_info entries and location lists. */
#ifndef DWARFGEN_IMAGE_ENTRIES_VARIABLES_H
#define DWARFGEN_IMAGE_ENTRIES_VARIABLES_H

#include "dwarfgen/image/entries/types.h"

void variable_write(struct writer parts[PART_COUNT], const struct type_entries *types,
		    const struct jitreg_code *code, const struct jitreg_variable *variable,
		    bool has_namesake);

/* Shows the variable whose entry is at that offset as a local of the open block. */
void variable_write_copy(struct writer *entries, uint32_t offset);

#endif
