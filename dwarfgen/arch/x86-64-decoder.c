/* Describes x86-64 instructions for inference. Zydis decodes them. */
#ifdef HAVE_ZYDIS

#include "dwarfgen/arch/instruction.h"
#include "jitreg/jitreg.h"

#include <Zydis/Zydis.h>

enum { RSP = JITREG_X64_RSP, RBP = JITREG_X64_RBP, WORD = 8, LONGEST_ZERO_RUN = 64 };

/* The DWARF numbers of the registers, in the order of their encoding. */
static const uint8_t numbers[] = {
	JITREG_X64_RAX, JITREG_X64_RCX, JITREG_X64_RDX, JITREG_X64_RBX,
	JITREG_X64_RSP, JITREG_X64_RBP, JITREG_X64_RSI, JITREG_X64_RDI,
	JITREG_X64_R8,	JITREG_X64_R9,	JITREG_X64_R10, JITREG_X64_R11,
	JITREG_X64_R12, JITREG_X64_R13, JITREG_X64_R14, JITREG_X64_R15,
};

static unsigned whole_register(ZydisRegister reg)
{
	unsigned index = (unsigned)reg - ZYDIS_REGISTER_RAX;

	return index < COUNT_OF(numbers) ? numbers[index] : NO_REGISTER;
}

static unsigned enclosing_register(ZydisRegister reg)
{
	if (reg > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	return whole_register(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));
}

static unsigned register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(operand->reg.value)
							    : NO_REGISTER;
}

/* The register of a memory operand that is a register plus a constant. */
static unsigned base_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return NO_REGISTER;
	return whole_register(operand->mem.base);
}

static int32_t displacement_of(const ZydisDecodedOperand *operand)
{
	return (int32_t)operand->mem.disp.value;
}

/* The register that holds the operand's value, after a load if need be. */
static unsigned read_operand(struct instruction *out, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return register_of(operand);
	add_effect(out, EFFECT_LOAD, TEMPORARY, base_of(operand), displacement_of(operand));
	return TEMPORARY;
}

static void write_operand(struct instruction *out, const ZydisDecodedOperand *operand, unsigned reg)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		add_effect(out, EFFECT_COPY, register_of(operand), reg, 0);
	else if (operand->mem.index && operand->mem.base == ZYDIS_REGISTER_RSP)
		add_effect(out, EFFECT_STORE_INDEXED, NO_REGISTER, RSP, 0);
	else
		add_store(out, reg, base_of(operand), displacement_of(operand), WORD);
}

static void push(struct instruction *out, unsigned reg)
{
	add_store(out, reg, RSP, -WORD, WORD);
	add_effect(out, EFFECT_COPY, RSP, RSP, -WORD);
}

static void pop(struct instruction *out, unsigned reg)
{
	add_effect(out, EFFECT_LOAD, reg, RSP, 0);
	add_effect(out, EFFECT_COPY, RSP, RSP, WORD);
}

static bool describe_sum(struct instruction *out, const ZydisDecodedOperand *operands, bool adds)
{
	unsigned reg = register_of(&operands[0]);
	int64_t amount = operands[1].imm.value.s;

	if (reg == NO_REGISTER)
		return false;
	if (operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		add_effect(out, adds ? EFFECT_ADD : EFFECT_SUBTRACT, reg, reg,
			   (int32_t)register_of(&operands[1]));
	else if (amount != INT32_MIN)
		add_effect(out, EFFECT_COPY, reg, reg, (int32_t)(adds ? amount : -amount));
	return out->effect_count;
}

static void describe_exchange(struct instruction *out, const ZydisDecodedOperand *operands)
{
	bool memory_is_second = operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
	const ZydisDecodedOperand *any = &operands[memory_is_second];
	const ZydisDecodedOperand *reg = &operands[!memory_is_second];

	if (any->type == ZYDIS_OPERAND_TYPE_MEMORY)
		read_operand(out, any);
	else
		add_effect(out, EFFECT_COPY, TEMPORARY, register_of(any), 0);
	write_operand(out, any, register_of(reg));
	write_operand(out, reg, TEMPORARY);
}

/* The instructions on whole words whose results are followed. False for all others. */
static bool describe_exactly(struct instruction *out, const ZydisDecodedInstruction *in,
			     const ZydisDecodedOperand *operands)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		push(out, read_operand(out, &operands[0]));
		return true;
	case ZYDIS_MNEMONIC_PUSHFQ:
		push(out, NO_REGISTER);
		return true;
	case ZYDIS_MNEMONIC_POP:
		pop(out, TEMPORARY);
		write_operand(out, &operands[0], TEMPORARY);
		return true;
	case ZYDIS_MNEMONIC_POPFQ:
		pop(out, TEMPORARY);
		return true;
	case ZYDIS_MNEMONIC_ENTER:
		if (operands[1].imm.value.u)
			return false;
		add_store(out, RBP, RSP, -WORD, WORD);
		add_effect(out, EFFECT_COPY, RBP, RSP, -WORD);
		add_effect(out, EFFECT_COPY, RSP, RBP, -(int32_t)operands[0].imm.value.u);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		add_effect(out, EFFECT_COPY, RSP, RBP, 0);
		pop(out, RBP);
		return true;
	case ZYDIS_MNEMONIC_MOV:
		write_operand(out, &operands[0], read_operand(out, &operands[1]));
		return true;
	case ZYDIS_MNEMONIC_XCHG:
		describe_exchange(out, operands);
		return true;
	case ZYDIS_MNEMONIC_LEA:
		add_effect(out, EFFECT_COPY, register_of(&operands[0]), base_of(&operands[1]),
			   displacement_of(&operands[1]));
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		return describe_sum(out, operands, in->mnemonic == ZYDIS_MNEMONIC_ADD);
	case ZYDIS_MNEMONIC_CMP:
		if (register_of(&operands[0]) == RSP || register_of(&operands[1]) == RSP)
			add_effect(out, EFFECT_COMPARE,
				   register_of(&operands[register_of(&operands[0]) == RSP]), RSP,
				   0);
		return true;
	default:
		return false;
	}
}

/* Fences and stack probes write back what they read, even where that is the return address. */
static bool changes_nothing(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands)
{
	return (in->mnemonic == ZYDIS_MNEMONIC_OR || in->mnemonic == ZYDIS_MNEMONIC_ADD ||
		in->mnemonic == ZYDIS_MNEMONIC_XOR || in->mnemonic == ZYDIS_MNEMONIC_SHL) &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operands[1].imm.value.u;
}

static void describe_writes(struct instruction *out, const ZydisDecodedInstruction *in,
			    const ZydisDecodedOperand *operands)
{
	for (const ZydisDecodedOperand *at = operands; at < operands + in->operand_count; at++) {
		if (!(at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (at->type == ZYDIS_OPERAND_TYPE_REGISTER)
			out->clobbers |= REGISTER_BIT(enclosing_register(at->reg.value));
		else if (base_of(at) != NO_REGISTER && !out->effect_count &&
			 !changes_nothing(in, operands))
			add_store(out, NO_REGISTER, base_of(at), displacement_of(at), at->size / 8);
	}
	/* Zydis leaves out the kernel's result, and some of the pointers that string instructions
	 * advance. */
	if (in->meta.category == ZYDIS_CATEGORY_SYSCALL || in->mnemonic == ZYDIS_MNEMONIC_INT)
		out->clobbers |= REGISTER_BIT(JITREG_X64_RAX);
	if (in->meta.category == ZYDIS_CATEGORY_STRINGOP)
		out->clobbers |= REGISTER_BIT(JITREG_X64_RSI) | REGISTER_BIT(JITREG_X64_RDI);
}

static void describe_reference(struct instruction *out, const struct machine_code *code,
			       const ZydisDecodedInstruction *in,
			       const ZydisDecodedOperand *operands)
{
	for (const ZydisDecodedOperand *at = operands; at < operands + in->operand_count_visible;
	     at++) {
		if (at->type != ZYDIS_OPERAND_TYPE_MEMORY || at->mem.base != ZYDIS_REGISTER_RIP)
			continue;
		set_target(out, code, in->length + at->mem.disp.value);
		out->reference =
			in->mnemonic == ZYDIS_MNEMONIC_LEA ? REFERENCE_ADDRESS : REFERENCE_DATA;
		out->data_size = (uint8_t)(at->size / 8);
	}
}

static enum flow flow_of(const ZydisDecodedInstruction *in)
{
	if (in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return FLOW_INVALID;
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return in->raw.imm[0].is_relative ? FLOW_JUMP : FLOW_INDIRECT;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_INT3:
		return FLOW_BREAK;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return FLOW_STOP;
	default:
		if (in->meta.category == ZYDIS_CATEGORY_RET)
			return FLOW_INVALID;
		return in->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static void describe_transfer(struct instruction *out, const struct machine_code *code,
			      const ZydisDecodedInstruction *in)
{
	if (in->raw.imm[0].is_relative) {
		set_target(out, code, in->length + in->raw.imm[0].value.s);
	} else if (in->attributes & ZYDIS_ATTRIB_IS_RELATIVE && !out->is_padding) {
		set_target(out, code, in->length + in->raw.disp.value);
		out->reference = REFERENCE_DATA;
		out->data_size = WORD;
	}
	if (in->mnemonic == ZYDIS_MNEMONIC_JZ || in->mnemonic == ZYDIS_MNEMONIC_JNZ)
		out->condition =
			in->mnemonic == ZYDIS_MNEMONIC_JZ ? CONDITION_EQUAL : CONDITION_UNEQUAL;
	if (in->mnemonic >= ZYDIS_MNEMONIC_LOOP && in->mnemonic <= ZYDIS_MNEMONIC_LOOPNE)
		out->clobbers = REGISTER_BIT(JITREG_X64_RCX);
	if (in->mnemonic == ZYDIS_MNEMONIC_XBEGIN)
		out->clobbers = REGISTER_BIT(JITREG_X64_RAX);
	/* A call of the next instruction only pushes its address. */
	if (out->flow == FLOW_CALL && !out->reference && out->target == out->offset + out->size) {
		out->flow = FLOW_NEXT;
		push(out, NO_REGISTER);
	}
}

static void decode(const struct machine_code *code, struct instruction *out)
{
	const uint8_t *bytes = code->bytes + out->offset;
	size_t left = code->size - out->offset;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction in;
	ZydisDecoderContext context;
	ZydisDecoder decoder;
	size_t zeros = 0;

	/* Two zeros would be "add [rax], al", which no one means. */
	while (zeros < min_u64(left, LONGEST_ZERO_RUN) && !bytes[zeros])
		zeros++;
	out->is_padding = zeros >= min_u64(left, 2);
	out->size = out->is_padding ? zeros : 1;
	out->flow = FLOW_INVALID;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (out->is_padding ||
	    ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, left, &in)))
		return;
	out->size = in.length;
	out->flow = flow_of(&in);
	out->is_padding = in.mnemonic == ZYDIS_MNEMONIC_NOP || out->flow == FLOW_BREAK;
	if (out->flow != FLOW_NEXT || out->is_padding) {
		describe_transfer(out, code, &in);
		return;
	}
	if (ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &in, operands,
						   COUNT_OF(operands)))) {
		out->flow = FLOW_INVALID;
		return;
	}
	if (in.operand_width != 64 || !describe_exactly(out, &in, operands))
		describe_writes(out, &in, operands);
	if (in.attributes & ZYDIS_ATTRIB_IS_RELATIVE)
		describe_reference(out, code, &in, operands);
}

const struct instruction_set instructions_x86_64 = {
	.decode = decode,
	.preserved = REGISTER_BIT(JITREG_X64_RBX) | REGISTER_BIT(RBP) |
		     REGISTER_BIT(JITREG_X64_R12) | REGISTER_BIT(JITREG_X64_R13) |
		     REGISTER_BIT(JITREG_X64_R14) | REGISTER_BIT(JITREG_X64_R15) |
		     REGISTER_BIT(JITREG_X64_RIP),
	.red_zone = 128,
	.no_argument = JITREG_X64_RAX,
};

#endif
