/* How x86-64 instructions are encoded, as far as their length and their use of the stack go. */
#ifndef RUNTIMES_HOTSPOT_FRAMES_X86_64_FORMS_H
#define RUNTIMES_HOTSPOT_FRAMES_X86_64_FORMS_H

#include <stdbool.h>
#include <stdint.h>

/* What follows each opcode:
 *   .  nothing     m  ModRM             p  it is a prefix     x  it is invalid
 *   b  1 byte      B  ModRM, 1 byte     r  it is REX          e  it is an escape
 *   w  2 bytes     z  2 or 4 bytes      Z  ModRM, 2 or 4      v  2, 4 or 8 bytes
 *   a  8 bytes     t  ModRM, and an operand if it is a test */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxe"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "rrrrrrrrrrrrrrrr"
				     "................"
				     "xxemppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "aaaa....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.eeBZx.w..bx."
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbzzxb...."
				     "p.pp..tt......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.x"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

enum { OPERAND_SIZE = 0x66, ESCAPE = 0x0f, VEX3 = 0xc4, VEX2 = 0xc5 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { RSP = 4, RBP = 5, DIRECT = 3, SIB_OF_RSP = 0x24 };

/* Opcodes. Those of the second map have 0x100 added. */
enum {
	PUSH = 0x50,
	POP = 0x58,
	PUSH_32 = 0x68,
	PUSH_8 = 0x6a,
	BRANCH_8 = 0x70,
	ARITHMETIC_32 = 0x81,
	ARITHMETIC_8 = 0x83,
	STORE = 0x89,
	LOAD = 0x8b,
	LEA = 0x8d,
	POP_MEMORY = 0x8f,
	PUSHF = 0x9c,
	POPF = 0x9d,
	RET = 0xc3,
	LEAVE = 0xc9,
	CALL = 0xe8,
	JUMP_32 = 0xe9,
	JUMP_8 = 0xeb,
	HLT = 0xf4,
	INDIRECT = 0xff,
	UD2 = 0x10b,
	BRANCH_32 = 0x180
};

/* What the reg field of ModRM selects after ARITHMETIC and INDIRECT. */
enum { ADD = 0, AND = 4, SUB = 5 };
enum { CALL_INDIRECT = 2, JUMP_INDIRECT = 4, PUSH_MEMORY = 6 };

static inline const uint8_t *skip_modrm(const uint8_t *at)
{
	unsigned mode = at[0] >> 6;
	unsigned base = at[0] & 7;
	bool has_sib = mode != DIRECT && base == RSP;

	if (has_sib)
		base = at[1] & 7;
	return at + 1 + has_sib + (mode == 1) + 4 * (mode == 2 || (!mode && base == RBP));
}

static inline bool has_modrm(char form)
{
	return form == 'm' || form == 'B' || form == 'Z';
}

static inline unsigned immediate_size(char form, unsigned word_size, bool is_wide)
{
	if (form == 'v')
		return is_wide ? 8 : word_size;
	if (form == 'a' || form == 'w')
		return form == 'a' ? 8 : 2;
	return (form == 'b' || form == 'B') + word_size * (form == 'z' || form == 'Z');
}

#endif
