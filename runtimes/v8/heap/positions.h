/* The tables that lead from an offset in bytecode or machine code to a place in a script. */
#ifndef RUNTIMES_V8_HEAP_POSITIONS_H
#define RUNTIMES_V8_HEAP_POSITIONS_H

#include "runtimes/v8/heap/objects.h"

enum {
	NO_POSITION = -1,
	NOT_INLINED = -1,
	ENTRY_OFFSET = -1, /* The bytecode offset of a function that is checking its stack. */
	NO_OFFSET = INT32_MIN,
};

struct position {
	int32_t character; /* In the script, or NO_POSITION. */
	int32_t inlining;  /* An index in the code's table of inlined calls, or NOT_INLINED. */
};

struct position position_unpack(uint64_t packed);

/* That of the last entry at or before the offset. */
struct position position_find(const struct heap *heap, struct byte_stream *table, int64_t offset);

/* The character that a bytecode stands for, or NO_POSITION. */
int32_t bytecode_position(struct heap *heap, uint64_t bytecode, int32_t offset);

/* -1 outside the array. */
int bytecode_at(const struct heap *heap, uint64_t bytecode, int64_t offset);

enum { OPERAND_SCALES = 3 };

/* The size of each bytecode: plain, after the prefix Wide, and after ExtraWide. */
struct bytecode_sizes {
	uint8_t of[OPERAND_SCALES][256];
};

/* Looks for V8's own table, which lies among its constants. */
bool bytecode_sizes_find(struct bytecode_sizes *sizes, const struct heap *heap,
			 uint64_t near_constants);

/* The bytecode that baseline code has compiled to the instruction at code_offset, or NO_OFFSET. */
int32_t baseline_bytecode_offset(struct heap *heap, const struct bytecode_sizes *sizes,
				 uint64_t bytecode, uint64_t table, uint64_t code_offset);

#endif
