/* Finds what is certain at each instruction of the interpreter, by following all paths through it.
 * Its authors could say the same with a label at each change. */
#include "glue.h"

#include <Zydis/Zydis.h>
#include <string.h>

extern const char lj_vm_ffi_callback[];

enum { ANY_PC = PC_AT_BYTECODE | PC_PAST_BYTECODE, POP_RBP = 0x5d };

struct state {
	uint8_t facts, depth;
};

struct instruction {
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister which)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
		       which;
}

/* ZYDIS_REGISTER_NONE stands for any base. */
static bool is_memory(const ZydisDecodedOperand *operand, ZydisRegister base, int64_t offset)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index &&
	       (base ? operand->mem.base == base : operand->mem.base != ZYDIS_REGISTER_RSP) &&
	       operand->mem.disp.value == offset;
}

static unsigned facts_that_end(const struct instruction *at)
{
	unsigned ended = 0;

	for (unsigned i = 0; i < at->is.operand_count; i++) {
		const ZydisDecodedOperand *operand = &at->operands[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (is_register(operand, ZYDIS_REGISTER_RDX))
			ended |= BASE_IN_RDX | RETURNING;
		if (is_register(operand, ZYDIS_REGISTER_RBX))
			ended |= ANY_PC | RETURNING;
		if (is_register(operand, ZYDIS_REGISTER_RBP))
			ended |= BASE_IN_RBP;
		if (is_memory(operand, ZYDIS_REGISTER_RDX, -16) ||
		    is_memory(operand, ZYDIS_REGISTER_RDX, -8))
			ended |= BASE_IN_RDX | BASE_IN_RBP | BASE_IN_STATE;
	}
	return ended;
}

static unsigned facts_after_move(const ZydisDecodedOperand *to, const ZydisDecodedOperand *from,
				 unsigned before, unsigned after)
{
	const int base = offsetof(lua_State, base);

	if (is_memory(from, ZYDIS_REGISTER_RBX, 0) && from->size == 32) /* A fetch. */
		return BASE_IN_RDX | PC_AT_BYTECODE;
	if (is_register(to, ZYDIS_REGISTER_RBX) && is_memory(from, ZYDIS_REGISTER_RDX, -8))
		return (after & BASE_IN_RDX) | RETURNING;
	if (is_register(to, ZYDIS_REGISTER_RBX) &&
	    is_memory(from, ZYDIS_REGISTER_RSP, CFRAME_OFS_PC)) /* Where a resume has kept it. */
		return RETURNING;
	if (is_memory(to, ZYDIS_REGISTER_RDX, -8) && is_register(from, ZYDIS_REGISTER_RBX))
		return BASE_IN_RDX; /* The link completes a new frame. */
	if (is_memory(to, ZYDIS_REGISTER_NONE, base) && is_register(from, ZYDIS_REGISTER_RDX) &&
	    before & (BASE_IN_RDX | RETURNING | ON_TRACE))
		return (after & ~(RETURNING | ON_TRACE)) | BASE_IN_STATE;
	if (is_register(to, ZYDIS_REGISTER_RBP) && is_register(from, ZYDIS_REGISTER_RDX) &&
	    before & BASE_IN_RDX)
		return after | BASE_IN_RBP;
	if (!is_register(to, ZYDIS_REGISTER_RDX))
		return after;
	if ((before & BASE_IN_RBP && is_register(from, ZYDIS_REGISTER_RBP)) ||
	    (before & BASE_IN_STATE && is_memory(from, ZYDIS_REGISTER_NONE, base)))
		return (after & ANY_PC) | BASE_IN_RDX;
	return after;
}

static unsigned facts_after(const struct instruction *at, unsigned before)
{
	const ZydisDecodedOperand *to = &at->operands[0], *from = &at->operands[1];
	unsigned after = before & ~facts_that_end(at);

	switch (at->is.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return facts_after_move(to, from, before, after);
	case ZYDIS_MNEMONIC_ADD:
		return is_register(to, ZYDIS_REGISTER_RBX) && before & PC_AT_BYTECODE
			       ? after | PC_PAST_BYTECODE
			       : after;
	case ZYDIS_MNEMONIC_LEA:
		return is_register(to, ZYDIS_REGISTER_RDX) && before & RETURNING &&
				       from->mem.base == ZYDIS_REGISTER_RDX &&
				       from->mem.disp.value == -16
			       ? BASE_IN_RDX | PC_PAST_BYTECODE
			       : after;
	default:
		return after;
	}
}

static unsigned depth_after(const struct instruction *at, unsigned depth)
{
	bool sets_stack_pointer = is_register(&at->operands[0], ZYDIS_REGISTER_RSP);

	if (at->is.mnemonic == ZYDIS_MNEMONIC_MOV && sets_stack_pointer)
		return CFRAME_SIZE;
	if (depth == DEPTH_OF_A_TRACE)
		return depth;
	switch (at->is.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		return depth + 8;
	case ZYDIS_MNEMONIC_POP:
		return depth - 8;
	case ZYDIS_MNEMONIC_SUB:
		return depth + sets_stack_pointer * at->operands[1].imm.value.u;
	case ZYDIS_MNEMONIC_ADD:
		return depth - sets_stack_pointer * at->operands[1].imm.value.u;
	default:
		return depth;
	}
}

/* Takes one more path into account. False if that changes nothing. */
static bool merge(struct vm_map *map, size_t offset, struct state *state)
{
	if (map->depths[offset] == DEPTH_UNREACHED)
		return true;
	state->facts &= map->facts[offset];
	state->depth = map->depths[offset];
	return state->facts != map->facts[offset];
}

static void mark(struct vm_map *map, size_t offset, size_t size, struct state state)
{
	memset(map->facts + offset, state.facts, size);
	memset(map->depths + offset, state.depth, size);
}

/* NOLINTBEGIN(misc-no-recursion): a path ends where it teaches nothing new. */
static void follow(struct vm_map *map, size_t offset, struct state state);

/* The interpreter's own helpers keep rdx, and one of them pops its return address to run in its
 * caller's frame. */
static struct state follow_call(struct vm_map *map, size_t target, struct state state)
{
	if (target >= VM_SIZE || lj_vm_asm_begin + target == (const char *)lj_vm_resume) {
		state.facts &= ~(BASE_IN_RDX | RETURNING);
	} else if (lj_vm_asm_begin[target] == POP_RBP) {
		follow(map, target, (struct state){state.facts, state.depth + 8});
		state.facts &= ~BASE_IN_RBP;
	} else {
		follow(map, target, (struct state){0, 8});
	}
	return state;
}

static void follow(struct vm_map *map, size_t offset, struct state state)
{
	struct instruction at;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (offset < VM_SIZE && merge(map, offset, &state) &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, lj_vm_asm_begin + offset,
						   VM_SIZE - offset, &at.is, at.operands))) {
		ZydisInstructionCategory category = at.is.meta.category;
		size_t next = offset + at.is.length;
		size_t target =
			at.is.raw.imm[0].is_relative ? next + at.is.raw.imm[0].value.s : SIZE_MAX;

		mark(map, offset, at.is.length, state);
		if (category == ZYDIS_CATEGORY_CALL)
			state = follow_call(map, target, state);
		else if (target != SIZE_MAX)
			follow(map, target, state);
		else
			state = (struct state){facts_after(&at, state.facts),
					       depth_after(&at, state.depth)};
		if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR ||
		    category == ZYDIS_CATEGORY_INTERRUPT)
			return;
		offset = next;
	}
}
/* NOLINTEND(misc-no-recursion) */

void map_vm(struct vm_map *map)
{
	const struct state dispatched = {BASE_IN_RDX | PC_PAST_BYTECODE, CFRAME_SIZE};
	const struct state called = {NO_CALLS, 8}, unwound = {0, CFRAME_SIZE};
	const struct {
		const void *code;
		struct state state;
	} entries[] = {
		{__real_lj_vm_call, called},
		{__real_lj_vm_pcall, called},
		{__real_lj_vm_cpcall, called},
		{lj_vm_resume, called},
		{lj_vm_floor_sse, called},
		{lj_vm_ceil_sse, called},
		{lj_vm_trunc_sse, called},
		{lj_vm_next, called},
		{lj_vm_ffi_callback, {NO_CALLS, 16}},
		{lj_vm_IITERN, dispatched},
		{lj_vm_record, dispatched},
		{lj_vm_inshook, dispatched},
		{lj_vm_rethook, dispatched},
		{lj_vm_callhook, dispatched},
		{lj_vm_profhook, dispatched},
		{lj_cont_cat, dispatched},
		{lj_cont_ra, dispatched},
		{lj_cont_nop, dispatched},
		{lj_cont_condt, dispatched},
		{lj_cont_condf, dispatched},
		{lj_cont_hook, {BASE_IN_RDX, CFRAME_SIZE}},
		{lj_cont_stitch, dispatched},
		{lj_vm_unwind_rethrow, unwound},
		{lj_vm_unwind_c_eh, unwound},
		{lj_vm_unwind_ff_eh, unwound},
		{lj_vm_exit_handler, {ON_TRACE, DEPTH_OF_A_TRACE}},
		{lj_vm_exit_interp, {BASE_IN_RDX | PC_AT_BYTECODE, DEPTH_OF_A_TRACE}},
	};

	/* The first path gives the depth, and a helper follows a call that never returns. */
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		follow(map, (size_t)((const char *)entries[i].code - lj_vm_asm_begin),
		       entries[i].state);
	for (size_t i = 0; i < GG_LEN_DDISP; i++)
		follow(map, lj_bc_ofs[i], dispatched);
}
