/* The shape of each kind of .debug_info entry, for the code that writes entries and the code that
 * copies them. abbreviations.c has what matches each struct, field for field.
 *
 * A function's entries open with FILLER_HEAD_SIZE bytes that a copy need not adjust: the start of a
 * function's or an abstract entry, or else an ABBREV_HEAD. Stored images rely on the numbers and
 * shapes. */
#ifndef DWARFGEN_IMAGE_ENTRIES_ENTRY_LAYOUT_H
#define DWARFGEN_IMAGE_ENTRIES_ENTRY_LAYOUT_H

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
	ABBREV_NAMESAKE, /* A local that debuggers see only through its copies in stretches. */
	ABBREV_STRETCH,	 /* A block that namesakes.h has made. */
	ABBREV_BLOCK,
	ABBREV_HEAD, /* An empty filler that is a function's first entry. */
	ABBREV_TYPED_FUNCTION,
	ABBREV_STRUCT,
	ABBREV_UNION,
	ABBREV_ENUM,
	ABBREV_MEMBER,
	ABBREV_BIT_FIELD,
	ABBREV_ENUMERATOR,
	ABBREV_ARRAY,
	ABBREV_VECTOR,
	ABBREV_SUBRANGE,
	ABBREV_POINTER_TO,
	ABBREV_TYPEDEF,
	ABBREV_DECLARATION,
	ABBREV_NAMESPACE,
	ABBREV_LINKED_FUNCTION,
	ABBREV_LINKED_ABSTRACT,
	ABBREV_TAG, /* A typedef that follows a named struct or union, and stands for it. */
	ABBREV_COUNT
};

enum { TAG_NAMESAKE = 0x4081 }; /* The one after DW_TAG_lo_user. */

/* Readers skip it, and the size bytes that follow. */
struct PACKED filler_entry {
	uint8_t abbreviation;
	uint32_t size;
};

struct PACKED function_entry {
	uint8_t abbreviation;
	uint32_t line, name;
	uint16_t file;
	uint64_t low_pc;
	uint32_t size;
};

/* A linked function goes on with its linkage name, and a typed one with that and its type. */
struct PACKED parent_function_entry {
	struct function_entry function;
	uint8_t frame_base_size, frame_base;
};

/* The callee of an inlined call. gdb finds names for breakpoints outside of functions only.
 * A linked one goes on with its linkage name. */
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

struct PACKED named_entry {
	uint8_t abbreviation;
	uint32_t name;
};

/* A struct, a union, or an enum, which goes on with its integer type. */
struct PACKED compound_entry {
	uint8_t abbreviation;
	uint32_t name, size;
	uint16_t column;
};

/* A bit-field goes on with a byte for its width. */
struct PACKED member_entry {
	uint8_t abbreviation;
	uint32_t name, type, offset;
};

struct PACKED enumerator_entry {
	uint8_t abbreviation;
	uint32_t name;
	int64_t value;
};

/* A pointer to a type, or an array or vector of it. */
struct PACKED derived_type_entry {
	uint8_t abbreviation;
	uint32_t type;
};

struct PACKED subrange_entry {
	uint8_t abbreviation;
	uint32_t count;
};

struct PACKED typedef_entry {
	uint8_t abbreviation;
	uint32_t name, type;
};

struct PACKED declaration_entry {
	uint8_t abbreviation;
	uint32_t name, size;
};

/* Range and location lists open with the function's address, and are relative to it from there. */
struct PACKED list_head {
	uint8_t kind;
	uint64_t base_address;
};

#endif
