/* The shape of each kind of .debug_info entry, for the code that writes entries and the code that
 * copies them. entries.c has the abbreviation that matches each struct, field for field.
 *
 * A function's first entry is a struct function_entry or a struct abstract_entry. Both open with
 * FILLER_HEAD_SIZE bytes that a copy need not adjust, and then the name. */
#ifndef DWARFGEN_IMAGE_ENTRY_LAYOUT_H
#define DWARFGEN_IMAGE_ENTRY_LAYOUT_H

#include "dwarfgen/base/basics.h"

enum abbreviation {
	ABBREV_END_OF_CHILDREN,
	ABBREV_UNIT,
	ABBREV_FILLER,
	ABBREV_FUNCTION,
	ABBREV_PARENT_FUNCTION, /* The same with children and a frame base. */
	ABBREV_ABSTRACT,
	ABBREV_INLINED,
	ABBREV_PARAMETER,
	ABBREV_VARIABLE,
	ABBREV_BASE_TYPE,
	ABBREV_POINTER_TYPE,
	ABBREV_NAMESAKE, /* A local that debuggers see only through its copies in blocks. */
	ABBREV_BLOCK,
};

enum { TAG_NAMESAKE = 0x4081 }; /* The one after DW_TAG_lo_user. */

struct PACKED function_entry {
	uint8_t abbreviation;
	uint32_t line, name;
	uint16_t file;
	uint64_t low_pc;
	uint32_t size;
};

struct PACKED parent_function_entry {
	struct function_entry function;
	uint8_t frame_base_size, frame_base;
};

/* The callee of an inlined call. gdb finds names for breakpoints in top-level entries only. */
struct PACKED abstract_entry {
	uint8_t abbreviation;
	uint32_t line, name;
	uint16_t file;
	uint8_t inlined;
};

struct PACKED inlined_entry {
	uint8_t abbreviation;
	uint32_t origin, ranges;
	uint16_t call_file;
	uint32_t call_line, call_column;
};

struct PACKED block_entry {
	uint8_t abbreviation;
	uint32_t ranges;
};

struct PACKED variable_entry {
	uint8_t abbreviation;
	uint32_t name, type, locations;
};

struct PACKED base_type_entry {
	uint8_t abbreviation;
	uint32_t name;
	uint8_t encoding, size;
};

struct PACKED pointer_type_entry {
	uint8_t abbreviation, size;
};

/* Range and location lists open with the function's address, and are relative to it from there. */
struct PACKED list_head {
	uint8_t kind;
	uint64_t base_address;
};

#endif
