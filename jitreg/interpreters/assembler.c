#include "jitreg/interpreters/assembler.h"

#include "dwarfgen/cfi/detours.h"

void assemble_op(struct assembler *to, uint8_t opcode, int change)
{
	writer_u8(&to->out, opcode);
	to->depth += change;
	if (to->depth > to->deepest)
		to->deepest = to->depth;
}

void assemble_number(struct assembler *to, uint64_t number)
{
	if (number <= DW_OP_lit31 - DW_OP_lit0) {
		assemble_op(to, (uint8_t)(DW_OP_lit0 + number), 1);
		return;
	}
	assemble_op(to, DW_OP_constu, 1);
	writer_uleb(&to->out, number);
}

void assemble_register(struct assembler *to, unsigned number)
{
	assemble_op(to, (uint8_t)(DW_OP_breg0 + number), 1);
	writer_sleb(&to->out, 0);
}

void assemble_load(struct assembler *to, unsigned size, bool is_lasting)
{
	if (is_lasting)
		assemble_op(to, DETOUR_LASTING_LOAD, 0);
	assemble_op(to, size == sizeof(uint64_t) ? DW_OP_deref : DW_OP_deref_size, 0);
	if (size != sizeof(uint64_t))
		writer_u8(&to->out, (uint8_t)size);
}

void assemble_copy(struct assembler *to, int place)
{
	int index = to->depth - place;

	assemble_op(to, index == 0 ? DW_OP_dup : index == 1 ? DW_OP_over : DW_OP_pick, 1);
	if (index > 1)
		writer_u8(&to->out, (uint8_t)index);
}

void assemble_settle(struct assembler *to, int place)
{
	while (to->depth > place) {
		assemble_op(to, DW_OP_swap, 0);
		assemble_op(to, DW_OP_drop, -1);
	}
}

/* The top bit of a - b, or where a and b differ in theirs, that of b. */
void assemble_less(struct assembler *to)
{
	int a = to->depth - 1, b = to->depth;

	assemble_copy(to, a);
	assemble_copy(to, b);
	assemble_op(to, DW_OP_minus, -1);
	assemble_copy(to, b);
	assemble_op(to, DW_OP_xor, -1);
	assemble_copy(to, a);
	assemble_copy(to, b);
	assemble_op(to, DW_OP_xor, -1);
	assemble_op(to, DW_OP_not, 0);
	assemble_op(to, DW_OP_and, -1);
	assemble_op(to, DW_OP_xor, -1);
	assemble_number(to, 63);
	assemble_op(to, DW_OP_shr, -1);
	assemble_settle(to, a);
}

struct jump assemble_jump(struct assembler *to, uint8_t opcode)
{
	assemble_op(to, opcode, opcode == DW_OP_bra ? -1 : 0);
	writer_bytes(&to->out, &(int16_t){0}, sizeof(int16_t));
	return (struct jump){to->out.size, to->depth};
}

void assemble_aim(struct assembler *to, struct jump jump, size_t target)
{
	int16_t distance = (int16_t)(target - jump.end);

	if (!to->out.error)
		memcpy(to->out.bytes + jump.end - sizeof distance, &distance, sizeof distance);
}

void assemble_land(struct assembler *to, struct jump jump)
{
	assemble_aim(to, jump, to->out.size);
	to->depth = jump.depth;
}
