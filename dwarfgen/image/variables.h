/* Writes arguments and locals: their .debug_info entries, types and location lists.
 * Each function has its own types, so that it can be copied alone. */
#ifndef DWARFGEN_IMAGE_VARIABLES_H
#define DWARFGEN_IMAGE_VARIABLES_H

#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/function.h"
#include "jitreg/jitreg.h"

struct type_shape {
	char name[16];
	uint8_t encoding, size; /* A pointer has no name and no DW_ATE_ encoding. */
};

extern const struct type_shape type_shapes[JITREG_TYPE_POINTER + 1];

struct type_entries {
	uint32_t offsets[JITREG_TYPE_POINTER + 1]; /* 0 for a type that is not written. */
};

/* Writes the types that the code's variables have. */
void variable_types_write(struct writer parts[PART_COUNT], const struct jitreg_code *code,
			  struct type_entries *types);
void variable_write(struct writer parts[PART_COUNT], const struct type_entries *types,
		    uint64_t code_address, const struct jitreg_variable *variable,
		    bool has_namesake);

/* Shows the variable whose entry is at that offset as a local of the open block. */
void variable_write_copy(struct writer *entries, uint32_t offset);

#endif
