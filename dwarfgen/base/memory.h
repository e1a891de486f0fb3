/* The memory of a target: this process, another, a core, or the copy of a stack in a sample.
 *
 * Nothing in it is trusted. A read gives all the bytes asked for or fails, and never faults. An
 * implementation has a struct memory as its first member. */
#ifndef DWARFGEN_BASE_MEMORY_H
#define DWARFGEN_BASE_MEMORY_H

#include "dwarfgen/base/basics.h"

struct memory {
	bool (*read)(struct memory *memory, uint64_t address, void *to, size_t size);
};

static inline bool memory_read(struct memory *memory, uint64_t address, void *to, size_t size)
{
	return memory->read(memory, address, to, size);
}

/* An unsigned number of up to 8 bytes. It is 0 after a failure. */
static inline bool memory_unsigned(struct memory *memory, uint64_t address, size_t size,
				   uint64_t *value)
{
	*value = 0;
	if (memory_read(memory, address, value, size))
		return true;
	*value = 0;
	return false;
}

static inline bool memory_u64(struct memory *memory, uint64_t address, uint64_t *value)
{
	return memory_unsigned(memory, address, sizeof *value, value);
}

/* A short piece of machine code, of 16 bytes at most. */
struct code_bytes {
	const void *bytes;
	size_t size;
};

static inline bool is_at_code(struct memory *memory, uint64_t pc, struct code_bytes code)
{
	uint8_t found[16];

	return code.size <= sizeof found && memory_read(memory, pc, found, code.size) &&
	       memcmp(found, code.bytes, code.size) == 0;
}

#endif
