/* An encoded function: one slice of each part of an image, or of a draft that is laid out alike.
 *
 * The slices are the only store of a description. They can be copied to another image and
 * another address, so they hold nothing that the copy cannot find and adjust. */
#ifndef DWARFGEN_IMAGE_FUNCTION_H
#define DWARFGEN_IMAGE_FUNCTION_H

#include "dwarfgen/image/files.h"

enum part {
	PART_STRINGS,	/* .strtab, which is also .debug_str. The name first, then any linkage name.
			 */
	PART_FRAMES,	/* .eh_frame */
	PART_ENTRIES,	/* .debug_info */
	PART_LINES,	/* .debug_line */
	PART_NOTES,	/* .jitreg.deopt */
	PART_RANGES,	/* .debug_rnglists */
	PART_LOCATIONS, /* .debug_loclists */
	PART_COUNT
};

/* Unrolled, since these loops were a third of the cost of a registration. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration. */
#define FOR_EACH_PART(part)                                                                        \
	_Pragma("GCC unroll 8") for (int part = 0; (part) < PART_COUNT; (part)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The kinds of entries that a function needs of its image. Each includes those before it. */
enum dialect {
	DIALECT_BASIC,
	DIALECT_VARIABLES,
	DIALECT_EXTENDED,  /* Blocks, defined types and return types. */
	DIALECT_CPLUSPLUS, /* Namespaces and linkage names, in a unit of that language. */
	DIALECT_COUNT
};

struct part_offsets {
	uint32_t of[PART_COUNT];
};

struct function_table {
	uint8_t *parts[PART_COUNT];
	struct part_offsets *offsets; /* Function i's slices run from row i to row i + 1. */
};

struct function {
	const struct function_table *table;
	const struct file_name *files; /* What its file numbers refer to. */
	uint64_t encoded_start;	       /* The address in its slices. */
	uint64_t start;		       /* Its address in the next copy. */
	uint32_t size, index;
};

static inline uint64_t function_end(const struct function *function)
{
	return function->start + function->size;
}

static inline uint32_t function_part_offset(const struct function *function, enum part part)
{
	return function->table->offsets[function->index].of[part];
}

static inline uint32_t function_part_size(const struct function *function, enum part part)
{
	return function->table->offsets[function->index + 1].of[part] -
	       function_part_offset(function, part);
}

static inline const uint8_t *function_part(const struct function *function, enum part part)
{
	return function->table->parts[part] + function_part_offset(function, part);
}

static inline const char *function_name(const struct function *function)
{
	return (const char *)function_part(function, PART_STRINGS);
}

static inline const char *function_string(const struct function *function, uint32_t offset)
{
	return (const char *)function->table->parts[PART_STRINGS] + offset;
}

/* NULL for NO_FILE. */
static inline const char *function_file(const struct function *function, uint16_t number)
{
	return number == NO_FILE ? NULL : function->files[number].text;
}

/* What copying one function changes. */
struct relocation {
	const struct function *function;
	struct function_table *target;
	uint32_t shift[PART_COUNT]; /* Added to offsets into each part, modulo 2^32. */
	struct file_map files;
};

#endif
