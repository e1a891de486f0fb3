/* The quick way through the body of a compiled method, where few instructions move the stack. */
#include "runtimes/hotspot/frames/x86-64-decode.h"
#include "runtimes/hotspot/frames/x86-64-forms.h"

#include <string.h>

/* What a ModRM byte has, of the things that can make its instruction move the stack pointer. */
enum { ALWAYS = 1, REG_IS_RSP = 2, OTHER_IS_RSP = 4, REG_IS_PUSH = 8 };

/* The forms as numbers. */
static struct __attribute__((aligned(4))) shape {
	uint8_t size;	    /* Of the opcode and the immediate. */
	uint8_t modrm_mask; /* All ones if there is a ModRM. */
	uint8_t stops_at;   /* Traits of the next byte that call for x86_64_decode(). */
} shapes[2][2][256];	    /* By REX.W, escape and opcode. */
static uint8_t modrm_sizes[256], modrm_traits[256];

static uint8_t traits_that_move_stack(unsigned opcode, bool is_wide)
{
	switch (opcode) {
	case PUSH ... POP + 7:
	case PUSH_32:
	case PUSH_8:
	case PUSHF:
	case POP_MEMORY:
	case POPF:
	case LEAVE:
		return ALWAYS;
	case ARITHMETIC_32:
	case ARITHMETIC_8:
	case STORE:
		return is_wide ? OTHER_IS_RSP : 0;
	case LOAD:
	case LEA:
		return is_wide ? REG_IS_RSP : 0;
	default:
		return opcode == INDIRECT ? REG_IS_PUSH : 0;
	}
}

static struct shape shape_of(char form, unsigned opcode, bool is_wide)
{
	return (struct shape){.size = 1 + immediate_size(form, 4, is_wide),
			      .modrm_mask = has_modrm(form) ? 0xff : 0,
			      .stops_at = strchr("prxet", form)
						  ? ALWAYS
						  : traits_that_move_stack(opcode, is_wide)};
}

__attribute__((constructor)) static void fill_tables(void)
{
	for (unsigned byte = 0; byte < 256; byte++) {
		const uint8_t operands[2] = {(uint8_t)byte};
		unsigned reg = byte >> 3 & 7;

		modrm_sizes[byte] = (uint8_t)(skip_modrm(operands) - operands);
		modrm_traits[byte] = ALWAYS | REG_IS_RSP * (reg == RSP) |
				     OTHER_IS_RSP * (byte >> 6 == DIRECT && (byte & 7) == RSP) |
				     REG_IS_PUSH * (reg == PUSH_MEMORY);
		for (int wide = 0; wide < 2; wide++) {
			shapes[wide][0][byte] = shape_of(one_byte_forms[byte], byte, wide);
			shapes[wide][1][byte] = shape_of(two_byte_forms[byte], 0x100 | byte, wide);
		}
	}
}

/* C1 loads a class that is not resolved yet as a 0 of 8 bytes, and writes a jump over the first
 * half of that instruction. The zeros that are left are no code. */
enum { PATCH_SITE_SIZE = 10 };

static inline bool is_patch_site(uint64_t bytes)
{
	return (bytes & UINT64_C(0xffffff00000000ff)) == JUMP_32;
}

/* Passes common instructions that leave the stack alone, with no branch on their form: the code is
 * new to the processor, which would mispredict most of them. */
static size_t skip_plain(const uint8_t *code, size_t offset, size_t until, size_t limit)
{
	enum { REX = 0x40, NO_BASE_BITS = 0x07c7, NO_BASE = RBP << 8 | RSP }; /* ModRM and SIB. */

	for (uint64_t bytes; offset + sizeof bytes <= limit;) {
		memcpy(&bytes, code + offset, sizeof bytes);

		bool has_rex = (bytes & 0xf0) == REX;
		bool is_wide = (bytes & 0xf8) == (REX | REX_W);
		bool is_escaped = (uint8_t)(bytes >>= 8 * has_rex) == ESCAPE;
		const struct shape *shape =
			&shapes[is_wide][is_escaped][(uint8_t)(bytes >>= 8 * is_escaped)];
		uint8_t modrm = (uint8_t)(bytes >> 8);
		size_t modrm_size =
			modrm_sizes[modrm] + 4 * ((bytes >> 8 & NO_BASE_BITS) == NO_BASE);
		size_t end = offset + has_rex + is_escaped + shape->size +
			     (modrm_size & shape->modrm_mask);

		if (shape->stops_at & modrm_traits[modrm] || bytes << 24 >> 24 == CALL ||
		    is_patch_site(bytes) || end >= until)
			break;
		offset = end;
	}
	return offset;
}

struct instruction x86_64_next_stack_move(const uint8_t *code, uint32_t offset, uint32_t until,
					  uint32_t limit)
{
	struct instruction found = {.end = offset};

	do {
		uint64_t bytes = 0;

		offset = (uint32_t)skip_plain(code, found.end, until, limit);
		if (limit - offset >= PATCH_SITE_SIZE)
			memcpy(&bytes, code + offset, sizeof bytes);
		found = is_patch_site(bytes) ? (struct instruction){.offset = offset,
								    .end = offset + PATCH_SITE_SIZE}
					     : x86_64_decode(code, offset, limit);
	} while (found.end < until && (!found.effect || found.effect > EFFECT_LEAVE));
	return found;
}
