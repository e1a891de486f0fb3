/* The general registers of one frame, on any architecture. */
#ifndef DWARFGEN_UNWIND_REGISTERS_H
#define DWARFGEN_UNWIND_REGISTERS_H

#include "dwarfgen/cfi/model.h"

#define BIT(number) (UINT32_C(1) << (number))

struct registers {
	uint64_t values[UNWIND_ROW_COLUMNS]; /* By DWARF number. */
	uint64_t pc;
	uint32_t known;	       /* A bit for each value. */
	bool is_stopped;       /* pc is the next instruction to run, and no return address. */
	uint8_t cursor_column; /* If not 0, it tells interpreted calls of one frame apart. */
};

static inline bool registers_get(const struct registers *registers, uint64_t column,
				 uint64_t *value)
{
	if (column >= UNWIND_ROW_COLUMNS || !(registers->known & BIT(column)))
		return false;
	*value = registers->values[column];
	return true;
}

static inline void registers_set(struct registers *registers, unsigned column, uint64_t value)
{
	registers->values[column] = value;
	registers->known |= BIT(column);
}

/* An address in the instruction that the frame is at: for a return address, in the call. */
static inline uint64_t registers_instruction(const struct registers *registers)
{
	return registers->pc - !registers->is_stopped;
}

#endif
