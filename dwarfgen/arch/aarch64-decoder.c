/* Decodes aarch64 instructions for inference, by the encoding classes of the Arm ARM, C4.1. */
#include "dwarfgen/arch/bit-fields.h"
#include "dwarfgen/arch/instruction.h"
#include "jitreg/jitreg.h"

enum { SP = JITREG_A64_SP, LR = JITREG_A64_LR, SIZE = 4, WORD = 8 };

static const uint8_t preserved_vectors[] = {
	JITREG_A64_V8,	JITREG_A64_V9,	JITREG_A64_V10, JITREG_A64_V11,
	JITREG_A64_V12, JITREG_A64_V13, JITREG_A64_V14, JITREG_A64_V15,
};

/* The register field that starts at bit low, where 31 is the stack pointer. */
static unsigned or_sp(uint32_t word, int low)
{
	return bits(word, low + 4, low);
}

/* The same where 31 is the zero register. */
static unsigned or_zero(uint32_t word, int low)
{
	return or_sp(word, low) == SP ? NO_REGISTER : or_sp(word, low);
}

static unsigned vector(uint32_t word, int low)
{
	unsigned index = or_sp(word, low) - 8;

	return index < COUNT_OF(preserved_vectors) ? FIRST_VECTOR + index : NO_REGISTER;
}

static unsigned transferred(uint32_t word, int low)
{
	return bit(word, 26) ? vector(word, low) : or_zero(word, low);
}

static void decode_immediate(struct instruction *out, const struct machine_code *code,
			     uint32_t word)
{
	unsigned result = bit(word, 29) ? or_zero(word, 0) : or_sp(word, 0);
	int32_t wide = (int32_t)bits(word, 20, 5);

	if (matches(word, 0x9f800000, 0x91000000)) { /* add, sub */
		int32_t amount = (int32_t)bits(word, 21, 10) << (bit(word, 22) ? 12 : 0);

		add_effect(out, EFFECT_COPY, result, or_sp(word, 5),
			   bit(word, 30) ? -amount : amount);
	} else if (matches(word, 0x7fe00000, 0x52800000)) { /* movz */
		add_effect(out, EFFECT_CONSTANT, or_zero(word, 0), NO_REGISTER, wide);
	} else if (matches(word, 0x7fe00000, 0x52a00000) && wide <= INT16_MAX) { /* lsl 16 */
		add_effect(out, EFFECT_CONSTANT, or_zero(word, 0), NO_REGISTER, wide << 16);
	} else if (matches(word, 0xffe00000, 0x92800000)) { /* movn */
		add_effect(out, EFFECT_CONSTANT, or_zero(word, 0), NO_REGISTER, ~wide);
	} else if (matches(word, 0x7fe00000, 0x72a00000)) { /* movk, lsl 16 */
		add_effect(out, EFFECT_SET_HIGH, or_zero(word, 0), or_zero(word, 0), wide);
	} else if (matches(word, 0x1f000000, 0x11000000)) { /* Other sums. */
		clobber(out, result);
	} else if (matches(word, 0x1f800000, 0x12000000) && bits(word, 30, 29) != 3) { /* Logic. */
		clobber(out, or_sp(word, 0));
	} else {
		clobber(out, or_zero(word, 0));
	}
	if (matches(word, 0x9f000000, 0x10000000)) { /* adr */
		set_target(out, code, signed_bits(word, 23, 5) * 4 + (int32_t)bits(word, 30, 29));
		out->reference = REFERENCE_ADDRESS;
	}
}

static void decode_register(struct instruction *out, uint32_t word)
{
	enum effect_op sum = bit(word, 30) ? EFFECT_SUBTRACT : EFFECT_ADD;
	unsigned result = bit(word, 29) ? or_zero(word, 0) : or_sp(word, 0);

	if (matches(word, 0xffe0ffe0, 0xaa0003e0)) /* mov */
		add_effect(out, EFFECT_COPY, or_zero(word, 0), or_zero(word, 16), 0);
	else if (matches(word, 0xffe0ffff, 0xeb2063ff)) /* cmp sp, x */
		add_effect(out, EFFECT_COMPARE, or_zero(word, 16), SP, 0);
	else if (matches(word, 0x9fe07c00, 0x8b206000)) /* add, sub, extended by nothing */
		add_effect(out, sum, result, or_sp(word, 5), (int32_t)or_zero(word, 16));
	else if (matches(word, 0x1f200000, 0x0b200000)) /* Other extended sums. */
		clobber(out, result);
	else if (matches(word, 0xffffd800, 0xdac10000)) /* pacia, pacib, paciza, pacizb */
		add_effect(out, EFFECT_SIGN, or_zero(word, 0), NO_REGISTER, bit(word, 10));
	else if (matches(word, 0xffffd800, 0xdac11000) || matches(word, 0xffffffe0, 0xdac143e0))
		add_effect(out, EFFECT_STRIP, or_zero(word, 0), NO_REGISTER, 0); /* auti, xpaci */
	else if (matches(word, 0xffe0fc00, 0x9ac01000))				 /* irg */
		clobber(out, or_sp(word, 0));
	else if (!matches(word, 0x1fe00000, 0x1a400000)) /* ccmp and ccmn write only flags. */
		clobber(out, or_zero(word, 0));
}

static void decode_hint(struct instruction *out, unsigned hint)
{
	enum { NOP = 0, XPACLRI = 7, ON_X17 = 8, ON_LR = 24, KEY_B = 2, AUTHENTICATES = 4 };
	unsigned group = hint & ~7U;

	out->is_padding = hint == NOP;
	if (hint == XPACLRI)
		add_effect(out, EFFECT_STRIP, LR, NO_REGISTER, 0);
	else if (group == ON_X17 || group == ON_LR)
		add_effect(out, hint & AUTHENTICATES ? EFFECT_STRIP : EFFECT_SIGN,
			   group == ON_LR ? LR : JITREG_A64_X17, NO_REGISTER, !!(hint & KEY_B));
}

static enum flow flow_through_register(uint32_t word)
{
	enum { BR, BLR, RET };
	bool authenticates = bit(word, 11);

	switch (bits(word, 23, 21)) {
	case BR:
		return FLOW_INDIRECT;
	case BLR:
		return FLOW_CALL;
	case RET:
		return authenticates || or_sp(word, 5) == LR ? FLOW_RETURN : FLOW_INDIRECT;
	default:
		return FLOW_INVALID;
	}
}

static void decode_control(struct instruction *out, const struct machine_code *code, uint32_t word)
{
	enum { EQ, NE };

	if (matches(word, 0x7c000000, 0x14000000)) { /* b, bl */
		out->flow = bit(word, 31) ? FLOW_CALL : FLOW_JUMP;
		set_target(out, code, (int64_t)signed_bits(word, 25, 0) * SIZE);
		if (out->flow == FLOW_CALL && out->target == out->offset + SIZE) {
			out->flow = FLOW_NEXT;
			clobber(out, LR);
		}
	} else if (matches(word, 0x7c000000, 0x34000000)) { /* cbz, cbnz, tbz, tbnz */
		out->flow = FLOW_BRANCH;
		set_target(out, code, signed_bits(word, bit(word, 25) ? 18 : 23, 5) * SIZE);
	} else if (matches(word, 0xff000000, 0x54000000)) { /* b.cond */
		out->flow = bits(word, 3, 1) == 7 ? FLOW_JUMP : FLOW_BRANCH;
		set_target(out, code, signed_bits(word, 23, 5) * SIZE);
		if (bits(word, 3, 0) <= NE)
			out->condition = bit(word, 0) == EQ ? CONDITION_EQUAL : CONDITION_UNEQUAL;
	} else if (matches(word, 0xfe1f0000, 0xd61f0000)) {
		out->flow = flow_through_register(word);
	} else if (matches(word, 0xffe0001f, 0xd4000001)) { /* svc */
		clobber(out, JITREG_A64_X0);
	} else if (matches(word, 0xff000000, 0xd4000000)) { /* brk, hlt */
		out->flow = FLOW_BREAK;
	} else if (matches(word, 0xfffff01f, 0xd503201f)) {
		decode_hint(out, bits(word, 11, 5));
	} else if (!matches(word, 0xffc00000, 0xd5000000)) {
		out->flow = FLOW_INVALID;
	} else if (bit(word, 21)) { /* mrs, sysl */
		clobber(out, or_zero(word, 0));
	}
}

static void transfer(struct instruction *out, bool loads, unsigned reg, unsigned base,
		     int32_t offset, unsigned size)
{
	(loads ? add_load : add_store)(out, reg, base, offset, size);
}

static void decode_pair(struct instruction *out, uint32_t word)
{
	enum { POST_INDEX = 1 };
	unsigned size = 4U << (bit(word, 26) ? bits(word, 31, 30) : bit(word, 31));
	bool loads = bit(word, 22);
	bool stores_tag = !bit(word, 26) && bits(word, 31, 30) == 1 && !loads;
	int32_t offset = signed_bits(word, 21, 15) * (int32_t)(stores_tag ? 16 : size);
	int32_t at = bits(word, 24, 23) == POST_INDEX ? 0 : offset;
	unsigned base = or_sp(word, 5);
	unsigned regs[] = {transferred(word, 0), transferred(word, 10)};
	bool first = regs[0] == base; /* The base is overwritten last. */

	size = stores_tag ? WORD : size;
	transfer(out, loads, regs[first], base, at + (int32_t)(first * size), size);
	transfer(out, loads, regs[!first], base, at + (int32_t)(!first * size), size);
	if (bit(word, 23))
		add_effect(out, EFFECT_COPY, base, base, offset);
}

static void decode_single(struct instruction *out, uint32_t word)
{
	enum { POST_INDEX = 1, REGISTER_OFFSET = 2 };
	bool is_vector = bit(word, 26);
	unsigned size = is_vector && bit(word, 23) ? 16 : 1U << bits(word, 31, 30);
	bool loads = bit(word, 22) || (!is_vector && bit(word, 23));
	bool prefetches = !is_vector && size == WORD && bits(word, 23, 22) == 2;
	unsigned reg = prefetches ? NO_REGISTER : transferred(word, 0);
	unsigned base = or_sp(word, 5);
	unsigned mode = bits(word, 11, 10);
	int32_t offset = signed_bits(word, 20, 12);

	if (bit(word, 24)) {
		transfer(out, loads, reg, base, (int32_t)(bits(word, 21, 10) * size), size);
	} else if (!bit(word, 21)) {
		transfer(out, loads, reg, base, mode == POST_INDEX ? 0 : offset, size);
		if (bit(word, 10))
			add_effect(out, EFFECT_COPY, base, base, offset);
	} else if (mode == REGISTER_OFFSET) {
		clobber(out, loads ? reg : NO_REGISTER);
	} else { /* Atomics, ldraa and ldrab. */
		clobber(out, or_zero(word, 0));
		clobber(out, mode == 3 ? base : NO_REGISTER);
	}
}

static void decode_exclusive(struct instruction *out, uint32_t word)
{
	bool is_pair = bit(word, 21) && !bit(word, 23);

	if (bit(word, 21) && (bit(word, 23) || !bit(word, 31))) { /* cas, casp */
		clobber(out, or_zero(word, 16));
		clobber(out, is_pair ? or_zero(word | 1 << 16, 16) : NO_REGISTER);
	} else if (bit(word, 22)) {
		clobber(out, or_zero(word, 0));
		clobber(out, is_pair ? or_zero(word, 10) : NO_REGISTER);
	} else if (!bit(word, 23)) { /* The status of an exclusive store. */
		clobber(out, or_zero(word, 16));
	}
}

/* ld1 to ld4 and st1 to st4. */
static void decode_structures(struct instruction *out, uint32_t word)
{
	static const uint8_t registers_by_opcode[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
	unsigned count = bit(word, 24) ? (bit(word, 13) << 1 | bit(word, 21)) + 1U
				       : registers_by_opcode[bits(word, 15, 12)];
	unsigned base = or_sp(word, 5);

	for (unsigned i = 0; bit(word, 22) && i < count; i++)
		clobber(out, vector(word + i, 0));
	if (bit(word, 23) && !bit(word, 24) && or_zero(word, 16) == NO_REGISTER)
		add_effect(out, EFFECT_COPY, base, base, (int32_t)count * (WORD << bit(word, 30)));
	else if (bit(word, 23))
		clobber(out, base);
}

static void decode_memory(struct instruction *out, const struct machine_code *code, uint32_t word)
{
	if (bits(word, 29, 28) == 2) {
		decode_pair(out, word);
	} else if (bits(word, 29, 28) == 3) {
		decode_single(out, word);
	} else if (matches(word, 0x3f000000, 0x08000000)) {
		decode_exclusive(out, word);
	} else if (matches(word, 0xbe000000, 0x0c000000)) {
		decode_structures(out, word);
	} else if (matches(word, 0x3b000000, 0x18000000)) { /* ldr of a literal */
		clobber(out, bits(word, 31, 30) == 3 ? NO_REGISTER : transferred(word, 0));
		set_target(out, code, signed_bits(word, 23, 5) * SIZE);
		out->reference = REFERENCE_DATA;
		out->data_size = 4 << (bit(word, 26) ? bits(word, 31, 30) : bit(word, 30));
	} else if (matches(word, 0xff200000, 0xd9200000) && bits(word, 11, 10)) { /* stg and such */
		if (bit(word, 10))
			add_effect(out, EFFECT_COPY, or_sp(word, 5), or_sp(word, 5),
				   signed_bits(word, 20, 12) * 16);
	} else if (matches(word, 0x3b200c00, 0x19000400)) { /* cpy, set */
		clobber(out, or_zero(word, 0));
		clobber(out, or_zero(word, 5));
		clobber(out, or_zero(word, 16));
	} else if (matches(word, 0x3b000000, 0x19000000)) { /* ldapur, stlur, ldg */
		clobber(out, bits(word, 23, 21) ? transferred(word, 0) : NO_REGISTER);
	} else {
		out->flow = FLOW_INVALID;
	}
}

static void decode_vector(struct instruction *out, uint32_t word)
{
	/* The opcodes scvtf, ucvtf and fmov from a general register write a vector register. */
	bool converts =
		matches(word, 0x5f20fc00, 0x1e200000) || matches(word, 0x5f200000, 0x1e000000);
	bool to_general = converts && bits(word, 18, 17) != 1 && bits(word, 18, 16) != 7;
	bool compares =
		matches(word, 0x5f203c00, 0x1e202000) || matches(word, 0x5f200c00, 0x1e200400);

	if (to_general || matches(word, 0xbfe0ec00, 0x0e002c00)) /* smov, umov */
		clobber(out, or_zero(word, 0));
	else if (!compares)
		clobber(out, vector(word, 0));
}

static void decode_scalable(struct instruction *out, uint32_t word)
{
	if (matches(word, 0xffa0f000, 0x04205000)) /* addvl, addpl */
		clobber(out, or_sp(word, 0));
	else if (matches(word, 0xffa0f000, 0x04a05000) || /* rdvl */
		 matches(word, 0xff20e000, 0x0420e000) || /* cnt, inc, dec */
		 matches(word, 0xff2ee000, 0x0520a000) || /* last, clast */
		 matches(word, 0xff38c000, 0x25208000) || /* cntp */
		 matches(word, 0xff38f800, 0x25288800))	  /* incp, decp */
		clobber(out, or_zero(word, 0));
	else if (matches(word, 0xff20c000, 0x2520c000) ||	       /* With a wide immediate. */
		 (bits(word, 31, 29) != 7 && bits(word, 31, 29) != 1)) /* No store or predicate. */
		clobber(out, vector(word, 0));
}

static void decode(const struct machine_code *code, struct instruction *out)
{
	uint32_t misalignment = out->offset % SIZE;

	out->size = min_u64(SIZE - misalignment, code->size - out->offset);
	if (out->size < SIZE) {
		out->flow = FLOW_INVALID;
		return;
	}

	uint32_t word = load_u32(code->bytes + out->offset);

	if (bits(word, 28, 26) == 4)
		decode_immediate(out, code, word);
	else if (bits(word, 28, 26) == 5)
		decode_control(out, code, word);
	else if (bit(word, 27) && !bit(word, 25))
		decode_memory(out, code, word);
	else if (bits(word, 27, 25) == 5)
		decode_register(out, word);
	else if (bits(word, 27, 25) == 7)
		decode_vector(out, word);
	else if (bits(word, 28, 25) == 2)
		decode_scalable(out, word);
	else if (bits(word, 28, 25) || !bit(word, 31))		   /* What remains is SME. */
		out->flow = word >> 16 ? FLOW_INVALID : FLOW_STOP; /* udf */
	out->is_padding |= !word;
}

const struct instruction_set instructions_aarch64 = {
	.decode = decode,
	.preserved = REGISTER_BITS(JITREG_A64_X19, LR + 1 - JITREG_A64_X19) |
		     REGISTER_BITS(FIRST_VECTOR, COUNT_OF(preserved_vectors)),
	.vectors = preserved_vectors,
	.vector_count = COUNT_OF(preserved_vectors),
	.no_argument = NO_REGISTER,
};
