/* Writes a DWARF expression, and follows the depth of its stack, so that values can have names.
 *
 * It keeps to operations that mean the same in gdb and lldb, which differ on what is signed. */
#ifndef JITREG_INTERPRETERS_ASSEMBLER_H
#define JITREG_INTERPRETERS_ASSEMBLER_H

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/base/writer.h"

struct assembler {
	struct writer out;
	int depth, deepest;
};

/* A jump whose target is still to come. */
struct jump {
	size_t end;
	int depth;
};

/* change is what the operation does to the depth. */
void assemble_op(struct assembler *to, uint8_t opcode, int change);
void assemble_number(struct assembler *to, uint64_t number);
void assemble_register(struct assembler *to, unsigned number);
void assemble_load(struct assembler *to, unsigned size, bool is_lasting);

/* A place is the depth that the stack had with that value on top. */
void assemble_copy(struct assembler *to, int place);

/* Keeps the top value, and drops those below it down to the place, where it then is. */
void assemble_settle(struct assembler *to, int place);

/* 1 if the lower of two values is less, as unsigned numbers, and otherwise 0. */
void assemble_less(struct assembler *to);

/* With DW_OP_skip, or DW_OP_bra, which takes a value and jumps unless that is 0. */
struct jump assemble_jump(struct assembler *to, uint8_t opcode);
void assemble_aim(struct assembler *to, struct jump jump, size_t target);

/* The jump leads here, and the depth is the one that it had. */
void assemble_land(struct assembler *to, struct jump jump);

#endif
