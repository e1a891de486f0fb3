/* Decodes RV64GC for inference, by the opcode maps of the unprivileged ISA. Of the other standard
 * extensions, such as bit manipulation and vectors, it knows which register they write. */
#include "dwarfgen/arch/bit-fields.h"
#include "dwarfgen/arch/instruction.h"
#include "jitreg/jitreg.h"

enum { RA = JITREG_RV64_RA, SP = JITREG_RV64_SP, FP = JITREG_RV64_FP, T0 = JITREG_RV64_X5 };
enum { HALF = 2, FULL = 4, WORD = 8 };

enum major_opcode {
	LOAD = 0x03,
	LOAD_FP = 0x07,
	MISC_MEM = 0x0f,
	OP_IMM = 0x13,
	AUIPC = 0x17,
	OP_IMM_32 = 0x1b,
	STORE = 0x23,
	STORE_FP = 0x27,
	AMO = 0x2f,
	OP = 0x33,
	LUI = 0x37,
	OP_32 = 0x3b,
	MADD = 0x43,
	MSUB = 0x47,
	NMSUB = 0x4b,
	NMADD = 0x4f,
	OP_FP = 0x53,
	OP_V = 0x57,
	BRANCH = 0x63,
	JALR = 0x67,
	JAL = 0x6f,
	SYSTEM = 0x73,
	OP_VE = 0x77,
};

/* fs0 to fs11. */
static const uint8_t preserved_floats[] = {
	JITREG_RV64_F8,	 JITREG_RV64_F9,  JITREG_RV64_F18, JITREG_RV64_F19,
	JITREG_RV64_F20, JITREG_RV64_F21, JITREG_RV64_F22, JITREG_RV64_F23,
	JITREG_RV64_F24, JITREG_RV64_F25, JITREG_RV64_F26, JITREG_RV64_F27,
};

static unsigned general(unsigned number)
{
	return number ? number : NO_REGISTER;
}

static unsigned floating(unsigned number)
{
	return column_of_register(&instructions_riscv64, JITREG_RV64_F0 + number);
}

/* Immediates lie in pieces. This is one of them, moved to the bit where it belongs. */
static uint32_t piece(uint32_t word, int high, int low, int to)
{
	return bits(word, high, low) << to;
}

/* The whole immediate, if the piece with its sign is bit `from` of the word. */
static int32_t with_sign(uint32_t word, int from, int to, uint32_t lower_pieces)
{
	return signed_bits(piece(word, from, from, to) | lower_pieces, to, 0);
}

static void add_immediate(struct instruction *out, unsigned result, unsigned source, int32_t amount)
{
	add_effect(out, source == NO_REGISTER ? EFFECT_CONSTANT : EFFECT_COPY, result, source,
		   amount);
	out->is_padding = result == NO_REGISTER && source == NO_REGISTER && !amount;
}

/* A sum of 32 bits completes a constant, and would cut an address short. */
static void add_immediate_32(struct instruction *out, unsigned result, unsigned source,
			     int32_t amount)
{
	add_effect(out, EFFECT_CONSTANT, source == NO_REGISTER ? result : TEMPORARY, NO_REGISTER,
		   amount);
	if (source != NO_REGISTER)
		add_effect(out, EFFECT_ADD, result, TEMPORARY, (int32_t)source);
}

static void add_registers(struct instruction *out, unsigned result, unsigned first, unsigned second)
{
	bool swaps = first == NO_REGISTER || second == SP || (second == FP && first != SP);
	unsigned base = swaps ? second : first;
	unsigned amount = swaps ? first : second;

	if (amount == NO_REGISTER)
		add_effect(out, EFFECT_COPY, result, base, 0);
	else
		add_effect(out, EFFECT_ADD, result, base, (int32_t)amount);
}

static void jump(struct instruction *out, unsigned link, enum flow flow_without_link)
{
	if (link == RA && out->target != out->offset + out->size) {
		out->flow = FLOW_CALL;
	} else if (link == T0) {
		/* Millicode, such as a shared prologue, comes back with a frame of its making. */
		out->target = OUTSIDE;
		out->clobbers = REGISTER_BIT(COLUMN_COUNT) - 1;
	} else {
		out->flow = flow_without_link;
		clobber(out, link);
	}
}

/* An address far from the pc is built by two instructions, of which the first is auipc. */
static bool set_far_target(struct instruction *out, const struct machine_code *code, unsigned base,
			   int32_t low_part)
{
	uint32_t before = out->offset >= FULL ? load_u32(code->bytes + out->offset - FULL) : 0;

	if (bits(before, 6, 0) != AUIPC || bits(before, 11, 7) != base)
		return false;
	set_target(out, code, (int64_t)(int32_t)piece(before, 31, 12, 12) + low_part - FULL);
	return true;
}

static void jump_through(struct instruction *out, const struct machine_code *code, unsigned link,
			 unsigned base, int32_t offset)
{
	if (set_far_target(out, code, base, offset))
		jump(out, link, FLOW_JUMP);
	else
		jump(out, link,
		     link == NO_REGISTER && base == RA && !offset ? FLOW_RETURN : FLOW_INDIRECT);
}

static void load(struct instruction *out, const struct machine_code *code, unsigned reg,
		 unsigned base, int32_t offset, unsigned size)
{
	add_load(out, reg, base, offset, size);
	if (set_far_target(out, code, base, offset)) {
		out->reference = REFERENCE_DATA;
		out->data_size = size;
	}
}

static void decode_branch(struct instruction *out, const struct machine_code *code, uint32_t word)
{
	enum { BEQ, BNE };
	unsigned first = general(bits(word, 19, 15));
	unsigned second = general(bits(word, 24, 20));
	unsigned test = bits(word, 14, 12);

	out->flow = test == BEQ && first == second ? FLOW_JUMP : FLOW_BRANCH;
	set_target(
		out, code,
		with_sign(word, 31, 12,
			  piece(word, 7, 7, 11) | piece(word, 30, 25, 5) | piece(word, 11, 8, 1)));
	if (test <= BNE && (first == SP) != (second == SP)) {
		out->condition = test == BEQ ? CONDITION_EQUAL : CONDITION_UNEQUAL;
		add_effect(out, EFFECT_COMPARE, first == SP ? second : first, SP, 0);
	}
}

static void decode_system(struct instruction *out, uint32_t word)
{
	const uint32_t ecall = 0x00000073;
	const uint32_t ebreak = 0x00100073;
	const uint32_t unimp = 0xc0001073;

	if (word == ebreak)
		out->flow = FLOW_BREAK;
	else if (word == unimp)
		out->flow = FLOW_STOP;
	else
		clobber(out, word == ecall ? JITREG_RV64_X10 : general(bits(word, 11, 7)));
}

/* The register that a floating-point or vector operation writes, if it is one that we follow. */
static unsigned result_of_arithmetic(uint32_t word)
{
	enum { COMPARE = 0x14, TO_INTEGER = 0x18, MOVE_TO_INTEGER = 0x1c };
	enum { OPFVV = 1, OPMVV = 2, CONFIGURE = 7, TO_SCALAR = 0x10 };
	unsigned result = bits(word, 11, 7);
	unsigned operation = bits(word, 31, 27);
	unsigned form = bits(word, 14, 12);

	if (bits(word, 6, 0) == OP_FP)
		return operation == COMPARE || operation == TO_INTEGER ||
				       operation == MOVE_TO_INTEGER
			       ? general(result)
			       : floating(result);
	if (form == CONFIGURE || (form == OPMVV && bits(word, 31, 26) == TO_SCALAR))
		return general(result);
	return form == OPFVV && bits(word, 31, 26) == TO_SCALAR ? floating(result) : NO_REGISTER;
}

static void decode_full(struct instruction *out, const struct machine_code *code, uint32_t word)
{
	enum { ADD = 0x00000000, SUB = 0x40000000, AMOCAS_Q = 0x28004000 };
	const uint32_t function_fields = 0xfe007000;
	enum major_opcode opcode = bits(word, 6, 0);
	unsigned result = general(bits(word, 11, 7));
	unsigned first = general(bits(word, 19, 15));
	unsigned second = general(bits(word, 24, 20));
	unsigned function = bits(word, 14, 12);
	int32_t immediate = signed_bits(word, 31, 20);
	int32_t stored_at = (immediate & ~0x1f) | (int32_t)bits(word, 11, 7);
	bool is_scalar = function >= 1 && function <= 4; /* Vectors have the other widths. */

	switch (opcode) {
	case LOAD:
		load(out, code, result, first, immediate, 1U << (function & 3));
		break;
	case LOAD_FP:
		if (is_scalar)
			load(out, code, floating(bits(word, 11, 7)), first, immediate,
			     1U << function);
		break;
	case STORE:
		add_store(out, second, first, stored_at, 1U << function);
		break;
	case STORE_FP:
		if (is_scalar)
			add_store(out, floating(bits(word, 24, 20)), first, stored_at,
				  1U << function);
		break;
	case OP_IMM:
	case OP_IMM_32:
		if (function)
			clobber(out, result);
		else if (opcode == OP_IMM)
			add_immediate(out, result, first, immediate);
		else
			add_immediate_32(out, result, first, immediate);
		if (!function && set_far_target(out, code, first, immediate))
			out->reference = REFERENCE_ADDRESS;
		break;
	case OP:
		if (matches(word, function_fields, ADD))
			add_registers(out, result, first, second);
		else if (matches(word, function_fields, SUB))
			add_effect(out, EFFECT_SUBTRACT, result, first, (int32_t)second);
		else
			clobber(out, result);
		break;
	case LUI:
		add_effect(out, EFFECT_CONSTANT, result, NO_REGISTER,
			   (int32_t)piece(word, 31, 12, 12));
		break;
	case AMO:
		if (matches(word, 0xf8007000, AMOCAS_Q) && result != NO_REGISTER)
			clobber(out, result | 1);
		clobber(out, result);
		break;
	case AUIPC:
	case OP_32:
		clobber(out, result);
		break;
	case MADD:
	case MSUB:
	case NMSUB:
	case NMADD:
		clobber(out, floating(bits(word, 11, 7)));
		break;
	case OP_FP:
	case OP_V:
		clobber(out, result_of_arithmetic(word));
		break;
	case BRANCH:
		decode_branch(out, code, word);
		break;
	case JAL:
		set_target(out, code,
			   with_sign(word, 31, 20,
				     piece(word, 19, 12, 12) | piece(word, 20, 20, 11) |
					     piece(word, 30, 21, 1)));
		jump(out, result, FLOW_JUMP);
		break;
	case JALR:
		jump_through(out, code, result, first, immediate);
		break;
	case SYSTEM:
		decode_system(out, word);
		break;
	case MISC_MEM:
	case OP_VE:
		break;
	default:
		out->flow = FLOW_INVALID;
	}
}

/* Compressed instructions name x8 to x15, or f8 to f15, in three bits. */
static unsigned short_register(uint32_t half, int low)
{
	return 8 + bits(half, low + 2, low);
}

static void decode_quadrant_0(struct instruction *out, const struct machine_code *code,
			      uint32_t half)
{
	enum { ADDI4SPN, FLD, LW, LD, NARROW, FSD, SW, SD };
	unsigned function = bits(half, 15, 13);
	unsigned base = short_register(half, 7);
	unsigned reg =
		function % 4 == FLD ? floating(short_register(half, 2)) : short_register(half, 2);
	unsigned size = function % 4 == LW ? 4 : WORD;
	uint32_t offset = piece(half, 12, 10, 3) | piece(half, 5, 5, 6) |
			  piece(half, 6, 6, size == WORD ? 7 : 2);

	if (function == ADDI4SPN && !bits(half, 12, 5)) {
		out->flow = half ? FLOW_INVALID : FLOW_STOP;
		out->is_padding = !half;
	} else if (function == ADDI4SPN) {
		add_immediate(out, reg, SP,
			      (int32_t)(piece(half, 12, 11, 4) | piece(half, 10, 7, 6) |
					piece(half, 6, 6, 2) | piece(half, 5, 5, 3)));
	} else if (function == NARROW && bit(half, 11)) { /* One or two of four bytes. */
		add_store(out, reg, base, 0, 4);
	} else if (function == NARROW) {
		clobber(out, reg);
	} else if (function < NARROW) {
		load(out, code, reg, base, (int32_t)offset, size);
	} else {
		add_store(out, reg, base, (int32_t)offset, size);
	}
}

static void decode_quadrant_1(struct instruction *out, const struct machine_code *code,
			      uint32_t half)
{
	enum { ADDI, ADDIW, LI, LUI_OR_ADDI16SP, ARITHMETIC, J, SUB = 0x8c01 };
	unsigned function = bits(half, 15, 13);
	unsigned reg = general(bits(half, 11, 7));
	int32_t immediate = with_sign(half, 12, 5, bits(half, 6, 2));

	if (function == ADDI || function == LI) {
		add_immediate(out, reg, function == LI ? NO_REGISTER : reg, immediate);
	} else if (function == ADDIW) {
		add_immediate_32(out, reg, reg, immediate);
	} else if (function == LUI_OR_ADDI16SP && reg == SP) {
		add_immediate(out, SP, SP,
			      with_sign(half, 12, 9,
					piece(half, 6, 6, 4) | piece(half, 5, 5, 6) |
						piece(half, 4, 3, 7) | piece(half, 2, 2, 5)));
	} else if (function == LUI_OR_ADDI16SP) {
		if (immediate) /* With zero it is c.mop, which writes nothing. */
			add_effect(out, EFFECT_CONSTANT, reg, NO_REGISTER, immediate * (1 << 12));
	} else if (matches(half, 0xfc63, SUB)) {
		add_effect(out, EFFECT_SUBTRACT, short_register(half, 7), short_register(half, 7),
			   (int32_t)short_register(half, 2));
	} else if (function == ARITHMETIC) {
		clobber(out, short_register(half, 7));
	} else if (function == J) {
		out->flow = FLOW_JUMP;
		set_target(out, code,
			   with_sign(half, 12, 11,
				     piece(half, 11, 11, 4) | piece(half, 10, 9, 8) |
					     piece(half, 8, 8, 10) | piece(half, 7, 7, 6) |
					     piece(half, 6, 6, 7) | piece(half, 5, 3, 1) |
					     piece(half, 2, 2, 5)));
	} else {
		out->flow = FLOW_BRANCH;
		set_target(out, code,
			   with_sign(half, 12, 8,
				     piece(half, 11, 10, 3) | piece(half, 6, 5, 6) |
					     piece(half, 4, 3, 1) | piece(half, 2, 2, 5)));
	}
}

static void decode_quadrant_2(struct instruction *out, const struct machine_code *code,
			      uint32_t half)
{
	enum { SLLI, FLDSP, LWSP, LDSP, REGISTERS, FSDSP, SWSP, SDSP };
	unsigned function = bits(half, 15, 13);
	unsigned first =
		function == FLDSP ? floating(bits(half, 11, 7)) : general(bits(half, 11, 7));
	unsigned second =
		function == FSDSP ? floating(bits(half, 6, 2)) : general(bits(half, 6, 2));

	if (function == SLLI || function == LWSP)
		clobber(out, first);
	else if (function < REGISTERS)
		add_load(out, first, SP,
			 (int32_t)(piece(half, 12, 12, 5) | piece(half, 6, 5, 3) |
				   piece(half, 4, 2, 6)),
			 WORD);
	else if (function == SWSP)
		add_store(out, second, SP, (int32_t)(piece(half, 12, 9, 2) | piece(half, 8, 7, 6)),
			  4);
	else if (function != REGISTERS)
		add_store(out, second, SP, (int32_t)(piece(half, 12, 10, 3) | piece(half, 9, 7, 6)),
			  WORD);
	else if (second != NO_REGISTER) /* c.add and c.mv */
		add_registers(out, first, bit(half, 12) ? first : NO_REGISTER, second);
	else if (first != NO_REGISTER) /* c.jalr and c.jr */
		jump_through(out, code, bit(half, 12) ? RA : NO_REGISTER, first, 0);
	else
		out->flow = bit(half, 12) ? FLOW_BREAK : FLOW_INVALID;
}

static void decode(const struct machine_code *code, struct instruction *out)
{
	const uint8_t *bytes = code->bytes + out->offset;
	unsigned quadrant = bits(bytes[0], 1, 0);
	unsigned size = quadrant == 3 ? FULL : HALF;

	if (out->offset % HALF || size > code->size - out->offset) {
		out->size = 1;
		out->flow = FLOW_INVALID;
		return;
	}

	uint32_t half = bytes[0] | (uint32_t)bytes[1] << 8;

	out->size = size;
	if (quadrant == 0)
		decode_quadrant_0(out, code, half);
	else if (quadrant == 1)
		decode_quadrant_1(out, code, half);
	else if (quadrant == 2)
		decode_quadrant_2(out, code, half);
	else
		decode_full(out, code, load_u32(bytes));
}

const struct instruction_set instructions_riscv64 = {
	.decode = decode,
	.preserved = REGISTER_BIT(RA) | REGISTER_BITS(JITREG_RV64_X8, 2) |
		     REGISTER_BITS(JITREG_RV64_X18, 10) |
		     REGISTER_BITS(FIRST_VECTOR, COUNT_OF(preserved_floats)),
	.vectors = preserved_floats,
	.vector_count = COUNT_OF(preserved_floats),
	.frame_record_size = 2 * WORD,
	.no_argument = NO_REGISTER,
};
