/* The part of DWARF that the agent writes, into an array of bytes. */
#ifndef JVM_DWARF_H
#define JVM_DWARF_H

#include "dwarfgen/base/writer.h"

#include <stdint.h>

enum {
	DW_CFA_advance_loc4 = 0x04,
	DW_CFA_undefined = 0x07,
	DW_CFA_same_value = 0x08,
	DW_CFA_register = 0x09,
	DW_CFA_def_cfa = 0x0c,
	DW_CFA_expression = 0x10,
	DW_CFA_val_expression = 0x16,
	DW_CFA_offset = 0x80,
	DW_CFA_restore = 0xc0
};

enum {
	DW_OP_deref = 0x06,
	DW_OP_constu = 0x10,
	DW_OP_dup = 0x12,
	DW_OP_drop = 0x13,
	DW_OP_over = 0x14,
	DW_OP_pick = 0x15,
	DW_OP_swap = 0x16,
	DW_OP_and = 0x1a,
	DW_OP_minus = 0x1c,
	DW_OP_mul = 0x1e,
	DW_OP_plus = 0x22,
	DW_OP_plus_uconst = 0x23,
	DW_OP_shr = 0x25,
	DW_OP_bra = 0x28,
	DW_OP_lt = 0x2d,
	DW_OP_ne = 0x2e,
	DW_OP_skip = 0x2f,
	DW_OP_breg0 = 0x70,
	DW_OP_deref_size = 0x94
};

#define DWARF_BYTES(out, ...)                                                                      \
	writer_bytes(out, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

/* An opcode and its operand, as a ULEB128. */
static inline void dwarf_op(struct writer *out, uint8_t opcode, uint64_t operand)
{
	DWARF_BYTES(out, opcode);
	for (; operand >= 0x80; operand >>= 7)
		DWARF_BYTES(out, (uint8_t)(operand | 0x80));
	DWARF_BYTES(out, (uint8_t)operand);
}

static inline void dwarf_patch(struct writer *out, size_t offset, const void *bytes, size_t size)
{
	if (!out->error)
		memcpy(out->bytes + offset, bytes, size);
}

#endif
