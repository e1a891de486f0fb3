/* Writes the types of a description's variables and result as .debug_info entries.
 * Each function has its own, so that it can be copied alone. */
#ifndef DWARFGEN_IMAGE_ENTRIES_TYPES_H
#define DWARFGEN_IMAGE_ENTRIES_TYPES_H

#include "dwarfgen/image/function.h"
#include "dwarfgen/image/used-types.h"

/* Starts as zeros. */
struct type_entries {
	uint32_t basic[BASIC_TYPE_COUNT]; /* Offsets of entries. */
	struct used_types used;
};

/* For a description with neither definitions nor a return type. */
void types_write_basic(struct writer parts[PART_COUNT], const struct jitreg_code *code,
		       struct type_entries *types);

/* For any other, outside of its function's entry. Returns the dialect that the entries need. */
enum dialect types_write(struct writer parts[PART_COUNT], const struct jitreg_code *code,
			 struct type_entries *types);

/* The offset of a written type's entry. */
uint32_t type_entry(const struct type_entries *types, uint32_t type);

#endif
