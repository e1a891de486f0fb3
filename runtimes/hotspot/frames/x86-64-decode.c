#include "runtimes/hotspot/frames/x86-64-decode.h"

#include "runtimes/hotspot/frames/x86-64-forms.h"

#include <jitreg.h>
#include <string.h>

enum { MOST_PREFIXES = 14, MOST_READ = 32 };

struct parts {
	unsigned opcode, rex;
	const uint8_t *operands, *immediate, *end;
};

/* Reads an opcode outside the first map, of which *at is past the first byte. */
static char read_escaped(const uint8_t **at, unsigned *opcode)
{
	const uint8_t *next = *at;
	unsigned map = 1;

	if (*opcode == ESCAPE && (*next == 0x38 || *next == 0x3a)) {
		map = *next++ == 0x38 ? 2 : 3;
	} else if (*opcode == VEX2) {
		next++;
	} else if (*opcode != ESCAPE) {
		map = *next & 7;
		next += *opcode == VEX3 ? 2 : 3;
	}
	*opcode = map << 8 | *next;
	*at = next + 1;
	return map == 1 ? two_byte_forms[*next] : "x.mBxmmx"[map];
}

static inline bool split(const uint8_t *at, struct parts *parts)
{
	unsigned opcode = *at++;
	unsigned word_size = 4;
	char form = one_byte_forms[opcode];

	for (int i = 0; form == 'p' && i < MOST_PREFIXES; i++) {
		word_size = opcode == OPERAND_SIZE ? 2 : word_size;
		form = one_byte_forms[opcode = *at++];
	}
	parts->rex = 0;
	if (form == 'r') {
		parts->rex = opcode;
		word_size = opcode & REX_W ? 4 : word_size;
		form = one_byte_forms[opcode = *at++];
	}
	if (form == 'e')
		form = read_escaped(&at, &opcode);
	parts->opcode = opcode;
	parts->operands = at;
	if (form == 't')
		form = "BZmmmmmmmmmmmmmm"[(*at >> 2 & 14) | (opcode & 1)];
	parts->immediate = has_modrm(form) ? skip_modrm(at) : at;
	parts->end = parts->immediate + immediate_size(form, word_size, parts->rex & REX_W);
	return form != 'x' && form != 'p' && form != 'r';
}

static int32_t read_signed(const uint8_t *from, const uint8_t *to)
{
	int32_t value = 0;

	if (to - from == sizeof value)
		memcpy(&value, from, sizeof value);
	return to - from == 1 ? (int8_t)*from : value;
}

static uint8_t dwarf_number(unsigned reg, bool is_high)
{
	static const uint8_t low[] = {JITREG_X64_RAX, JITREG_X64_RCX, JITREG_X64_RDX,
				      JITREG_X64_RBX, JITREG_X64_RSP, JITREG_X64_RBP,
				      JITREG_X64_RSI, JITREG_X64_RDI};

	return is_high ? JITREG_X64_R8 + (reg & 7) : low[reg & 7];
}

static inline enum effect effect_of_move(const struct parts *parts, struct instruction *out)
{
	unsigned mode = parts->operands[0] >> 6;
	unsigned reg = (parts->operands[0] >> 3 & 7) | (parts->rex & REX_R) << 1;
	unsigned other = (parts->operands[0] & 7) | (parts->rex & REX_B) << 3;
	bool is_store = parts->opcode == STORE;

	if (!(parts->rex & REX_W) || ((reg & ~1U) != RSP && (other & ~1U) != RSP))
		return EFFECT_NONE;
	if (mode == DIRECT) {
		if ((is_store ? other : reg) == RSP)
			return EFFECT_SET_STACK;
		return (is_store ? reg : other) == RSP && (is_store ? other : reg) == RBP
			       ? EFFECT_LINK_FRAME
			       : EFFECT_NONE;
	}

	bool is_on_stack =
		other == RSP && parts->operands[1] == SIB_OF_RSP && !(parts->rex & REX_X);

	out->value = read_signed(parts->operands + 1 + is_on_stack, parts->immediate);
	out->reg = dwarf_number(reg, parts->rex & REX_R);
	if (is_store)
		return reg == RBP && is_on_stack ? EFFECT_STORE_FRAME_POINTER : EFFECT_NONE;
	if (reg == RSP && parts->opcode == LEA && is_on_stack) {
		out->value = (int32_t) - (uint32_t)out->value;
		return EFFECT_GROW_STACK;
	}
	if (reg == RSP)
		return EFFECT_SET_STACK;
	return parts->opcode == LOAD && other == RBP && mode ? EFFECT_LOAD_FROM_FRAME : EFFECT_NONE;
}

static inline enum effect effect_of_arithmetic(const struct parts *parts, struct instruction *out)
{
	unsigned operation = parts->operands[0] >> 3 & 7;

	if ((parts->rex & (REX_W | REX_B)) != REX_W ||
	    (parts->operands[0] & ~(7 << 3)) != (DIRECT << 6 | RSP))
		return EFFECT_NONE;
	out->value = read_signed(parts->immediate, parts->end);
	if (operation == ADD)
		out->value = (int32_t) - (uint32_t)out->value;
	if (operation == ADD || operation == SUB)
		return EFFECT_GROW_STACK;
	return operation == AND ? EFFECT_ALIGN_STACK : EFFECT_NONE;
}

static inline enum effect effect_of(const struct parts *parts, struct instruction *out)
{
	static const uint8_t indirect[8] = {[CALL_INDIRECT] = EFFECT_CALL,
					    [JUMP_INDIRECT] = EFFECT_END,
					    [PUSH_MEMORY] = EFFECT_PUSH};

	out->reg = NO_REGISTER;
	switch (parts->opcode) {
	case PUSH ... POP + 7:
		out->reg = dwarf_number(parts->opcode, parts->rex & REX_B);
		return parts->opcode < POP ? EFFECT_PUSH : EFFECT_POP;
	case PUSH_32:
	case PUSH_8:
	case PUSHF:
		return EFFECT_PUSH;
	case POP_MEMORY:
	case POPF:
		return EFFECT_POP;
	case ARITHMETIC_32:
	case ARITHMETIC_8:
		return effect_of_arithmetic(parts, out);
	case STORE:
	case LOAD:
	case LEA:
		return effect_of_move(parts, out);
	case LEAVE:
		return EFFECT_LEAVE;
	case CALL: /* A call of the next instruction only pushes its address. */
		return read_signed(parts->immediate, parts->end) ? EFFECT_CALL : EFFECT_PUSH;
	case BRANCH_8 ... BRANCH_8 + 15:
	case BRANCH_32 ... BRANCH_32 + 15:
		out->value = read_signed(parts->immediate, parts->end);
		return EFFECT_BRANCH;
	case JUMP_32:
	case JUMP_8:
		out->value = read_signed(parts->immediate, parts->end);
		return EFFECT_JUMP;
	case RET:
	case HLT:
	case UD2:
		return EFFECT_END;
	case INDIRECT:
		return indirect[parts->operands[0] >> 3 & 7];
	default:
		return EFFECT_NONE;
	}
}

struct instruction x86_64_decode(const uint8_t *code, uint32_t offset, uint32_t limit)
{
	struct instruction found = {.offset = offset};
	uint8_t last_bytes[MOST_READ];
	const uint8_t *at = code + offset;
	uint32_t left = limit - offset;
	struct parts parts;

	if (left < MOST_READ) {
		memset(last_bytes, 0, sizeof last_bytes);
		at = memcpy(last_bytes, at, left);
	}
	if (!split(at, &parts) || parts.end - at > left)
		return (struct instruction){offset, limit, .effect = EFFECT_INVALID};
	found.end = offset + (uint32_t)(parts.end - at);
	found.effect = effect_of(&parts, &found);
	return found;
}

struct instruction x86_64_next(const uint8_t *code, uint32_t offset, uint32_t limit)
{
	struct instruction found = {.offset = offset, .end = offset};

	while (!found.effect && found.end < limit)
		found = x86_64_decode(code, found.end, limit);
	return found;
}
