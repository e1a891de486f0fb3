#include "dwarfgen/unwind/expression.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/base/reader.h"
#include "dwarfgen/cfi/detours.h"

enum { OPERATION_LIMIT = 4096 };
enum { FIRST_REGISTER_OP = DW_OP_lit31 + 1 }; /* DW_OP_reg0 */

struct machine {
	struct unwind_step *step;
	const uint8_t *start;
	struct reader in;
	enum jitreg_walk_end end;
	unsigned depth;
	struct memory *memory; /* For the next load. */
	uint64_t stack[EXPRESSION_STACK_LIMIT];
};

static uint64_t give_up(struct machine *machine, enum jitreg_walk_end end)
{
	if (!machine->end)
		machine->end = end;
	return 0;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == EXPRESSION_STACK_LIMIT)
		give_up(machine, JITREG_WALK_BAD_RULE);
	else
		machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, unsigned index)
{
	return index < machine->depth ? machine->stack[machine->depth - 1 - index]
				      : give_up(machine, JITREG_WALK_BAD_RULE);
}

static uint64_t pop(struct machine *machine)
{
	return machine->depth ? machine->stack[--machine->depth]
			      : give_up(machine, JITREG_WALK_BAD_RULE);
}

/* Moves the top of the stack down by count places. */
static void sink(struct machine *machine, unsigned count)
{
	if (count >= machine->depth) {
		give_up(machine, JITREG_WALK_BAD_RULE);
		return;
	}

	uint64_t *at = &machine->stack[machine->depth - 1];
	uint64_t top = *at;

	for (; count; count--, at--)
		at[0] = at[-1];
	*at = top;
}

static void jump(struct machine *machine, bool is_taken)
{
	int16_t distance = (int16_t)reader_u16(&machine->in);

	if (distance < machine->start - machine->in.at ||
	    distance > machine->in.end - machine->in.at)
		give_up(machine, JITREG_WALK_BAD_RULE);
	else if (is_taken)
		machine->in.at += distance;
}

static uint64_t load(struct machine *machine, unsigned size)
{
	uint64_t value;

	if (size - 1 >= sizeof value)
		return give_up(machine, JITREG_WALK_BAD_RULE);
	if (!memory_unsigned(machine->memory, pop(machine), size, &value))
		return give_up(machine, JITREG_WALK_UNREADABLE);
	return value;
}

static uint64_t register_value(struct machine *machine, uint64_t column)
{
	uint64_t value;

	return step_register(machine->step, column, &value)
		       ? value
		       : give_up(machine, JITREG_WALK_LOST_REGISTER);
}

static uint64_t register_plus_operand(struct machine *machine, uint64_t column)
{
	return register_value(machine, column) + (uint64_t)reader_sleb(&machine->in);
}

/* The opcodes alternate between unsigned and signed, and each pair doubles the size. */
static uint64_t read_constant(struct reader *in, unsigned index)
{
	unsigned size = 1U << index / 2;
	uint64_t sign = (uint64_t)(index % 2) << (8 * size - 1);

	return (reader_unsigned(in, size) ^ sign) - sign;
}

static uint64_t combine(struct machine *machine, uint8_t opcode)
{
	uint64_t b = pop(machine);
	uint64_t a = pop(machine);

	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!b)
			break;
		return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
	case DW_OP_mod:
		if (!b)
			break;
		return a % b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)a >> min_u64(b, 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	default:
		break;
	}
	return give_up(machine, JITREG_WALK_BAD_RULE);
}

/* What an operation pushes. */
static uint64_t compute(struct machine *machine, uint8_t opcode)
{
	struct reader *in = &machine->in;

	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return opcode - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_const8s:
		return read_constant(in, opcode - DW_OP_const1u);
	case DW_OP_addr:
		return reader_u64(in);
	case DW_OP_constu:
	case DW_OP_consts:
		return reader_leb(in, opcode == DW_OP_consts);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus_operand(machine, opcode - DW_OP_breg0);
	case DW_OP_bregx:
		return register_plus_operand(machine, reader_uleb(in));
	/* DWARF has these name a place, but wasmtime and libgcc take them for the value. */
	case FIRST_REGISTER_OP ... DW_OP_breg0 - 1:
		return register_value(machine, opcode - FIRST_REGISTER_OP);
	case DW_OP_regx:
		return register_value(machine, reader_uleb(in));
	case DW_OP_deref:
		return load(machine, sizeof(uint64_t));
	case DW_OP_deref_size:
		return load(machine, reader_u8(in));
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, reader_u8(in));
	case DW_OP_abs:
		return (int64_t)peek(machine, 0) < 0 ? -pop(machine) : pop(machine);
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_plus_uconst:
		return pop(machine) + reader_uleb(in);
	default:
		return combine(machine, opcode);
	}
}

static void operate(struct machine *machine, uint8_t opcode)
{
	if (opcode == DW_OP_drop)
		pop(machine);
	else if (opcode == DW_OP_swap || opcode == DW_OP_rot)
		sink(machine, opcode == DW_OP_swap ? 1 : 2);
	else if (opcode == DW_OP_skip || opcode == DW_OP_bra)
		jump(machine, opcode == DW_OP_skip || pop(machine));
	else if (opcode != DW_OP_nop)
		push(machine, compute(machine, opcode));
}

enum jitreg_walk_end unwind_expression(struct unwind_step *step, const struct unwind_rule *rule,
				       const uint64_t *cfa, uint64_t *result)
{
	bool takes_detour = has_detour(rule);
	struct machine machine;

	for (size_t entry = 0;; entry = DETOUR_AFTER_FAILURE, takes_detour = false) {
		struct memory *usual = takes_detour ? step->stack : step->memory;

		machine = (struct machine){
			.step = step,
			.start = rule->expression,
			.in = reader_over(rule->expression + entry, (size_t)rule->value - entry),
			.memory = usual,
		};
		if (cfa)
			push(&machine, *cfa);
		for (int done = 0; !machine.end && reader_left(&machine.in); done++) {
			uint8_t opcode = reader_u8(&machine.in);

			operate(&machine, opcode);
			machine.memory = opcode == DETOUR_LASTING_LOAD ? step->memory : usual;
			if (done == OPERATION_LIMIT || machine.in.failed)
				give_up(&machine, JITREG_WALK_BAD_RULE);
		}
		*result = pop(&machine);
		if (!machine.end || !takes_detour)
			return machine.end;
	}
}
