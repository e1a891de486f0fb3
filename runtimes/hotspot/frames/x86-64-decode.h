/* Finds the length of an x86-64 instruction, and what it does to the stack and the flow. It takes
 * a tenth of the time of a full decoder. */
#ifndef RUNTIMES_HOTSPOT_FRAMES_X86_64_DECODE_H
#define RUNTIMES_HOTSPOT_FRAMES_X86_64_DECODE_H

#include <stdint.h>

enum effect {
	EFFECT_NONE,
	EFFECT_INVALID, /* Not an instruction that is known, or one that is cut off. */
	EFFECT_PUSH,	/* reg, or NO_REGISTER. */
	EFFECT_POP,
	EFFECT_GROW_STACK,	    /* By value bytes. */
	EFFECT_ALIGN_STACK,	    /* and rsp, value */
	EFFECT_SET_STACK,	    /* Any other move to rsp. */
	EFFECT_LINK_FRAME,	    /* mov rbp, rsp */
	EFFECT_LEAVE,		    /* leave */
	EFFECT_STORE_FRAME_POINTER, /* mov [rsp + value], rbp */
	EFFECT_LOAD_FROM_FRAME,	    /* mov reg, [rbp + value] */
	EFFECT_CALL,
	EFFECT_BRANCH, /* Maybe to value bytes past its end. */
	EFFECT_JUMP,   /* Always so. */
	EFFECT_END,    /* It goes on somewhere else, or nowhere. */
};

enum { NO_REGISTER = 0xff };

struct instruction {
	uint32_t offset, end;
	int32_t value;
	uint8_t effect;
	uint8_t reg; /* A DWARF number. */
};

/* offset is before limit, and an instruction that reaches across limit is invalid. */
struct instruction x86_64_decode(const uint8_t *code, uint32_t offset, uint32_t limit);

/* The first instruction from offset on that has an effect. If there is none before limit, it has
 * EFFECT_NONE and ends at limit. */
struct instruction x86_64_next(const uint8_t *code, uint32_t offset, uint32_t limit);

/* Quicker, for compiled methods: the first that is invalid, may move the stack pointer, or ends at
 * or past until. offset must be before until, and until no later than limit. */
struct instruction x86_64_next_stack_move(const uint8_t *code, uint32_t offset, uint32_t until,
					  uint32_t limit);

#endif
