/* The types that a description uses, found and checked in one pass. The rest of its array of types
 * is never read, so a runtime's one large table costs each function only what it needs. */
#ifndef DWARFGEN_IMAGE_USED_TYPES_H
#define DWARFGEN_IMAGE_USED_TYPES_H

#include "dwarfgen/base/limits.h"
#include "dwarfgen/base/writer.h"

enum { BASIC_TYPE_COUNT = JITREG_TYPE_CHAR + 1 };

struct type_shape {
	char name[16];
	uint8_t encoding, size; /* A pointer has no name and no DW_ATE_ encoding. */
};

extern const struct type_shape type_shapes[BASIC_TYPE_COUNT];

struct used_type {
	uint32_t index; /* In the description's array. */
	uint32_t entry; /* For the writer: its offset in .debug_info. */
};

struct used_types {
	uint32_t basic;	       /* A bit for each basic type. */
	struct writer defined; /* struct used_type, in order of index. */
};

/* The description's variables have been checked but for their types. Deinit either way. */
int used_types_init(struct used_types *used, const struct jitreg_code *code,
		    struct problem *problem);
void used_types_deinit(struct used_types *used);

/* NULL for a basic type. */
static inline const struct jitreg_definition *type_definition(const struct jitreg_code *code,
							      uint32_t type)
{
	return type < JITREG_TYPE_DEFINED ? NULL : &code->types[type - JITREG_TYPE_DEFINED];
}

static inline bool form_has_fields(uint32_t form)
{
	return form == JITREG_FORM_STRUCT || form == JITREG_FORM_UNION;
}

static inline bool form_has_type(uint32_t form)
{
	return !form_has_fields(form) && form != JITREG_FORM_HOST;
}

/* These take a type that has been checked. The first looks through typedefs and enums. */
uint32_t type_underlying(const struct jitreg_code *code, uint32_t type);
uint64_t type_size(const struct jitreg_code *code, uint32_t type);

#endif
