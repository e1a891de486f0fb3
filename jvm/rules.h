/* Writes one piece of code's frames, instruction by instruction, as .eh_frame.
 *
 * HotSpot lays out the top of a frame alike on each architecture: from the CFA down, the return
 * address, the caller's frame pointer and, in the interpreter, the caller's stack pointer. */
#ifndef JVM_RULES_H
#define JVM_RULES_H

#include "dwarfgen/base/writer.h"

#include <jitreg.h>

#ifdef __aarch64__
enum { STACK_POINTER = JITREG_A64_SP, FRAME_POINTER = JITREG_A64_FP };
enum { RETURN_COLUMN = JITREG_A64_LR, BYTECODE_POINTER = JITREG_A64_X22 };
enum { SAVED_BYTECODE_POINTER = 72 }; /* Bytes below the interpreter's frame pointer. */
#else
enum { STACK_POINTER = JITREG_X64_RSP, FRAME_POINTER = JITREG_X64_RBP };
enum { RETURN_COLUMN = JITREG_X64_RIP, BYTECODE_POINTER = JITREG_X64_R13 };
enum { SAVED_BYTECODE_POINTER = 64 };
#endif
enum { SAVED_METHOD = 24 };

enum return_place {
	RETURN_UNKNOWN, /* A backtrace ends here. */
	RETURN_BELOW_CFA,
	RETURN_ON_TOP, /* Of the stack. */
	RETURN_IN_REGISTER,
	RETURN_TO_SHADOW, /* rules->shadow computes it: see shadows.h. */
};

/* It has no padding, so memcmp compares two. */
struct frame {
	uint32_t cfa_offset;
	uint8_t cfa_register;
	uint8_t return_place, return_register;
	uint8_t saved; /* How many of the caller's frame pointer and stack pointer. */
};

enum { SAVED_NONE, SAVED_FRAME_POINTER, SAVED_BOTH_POINTERS };

#define UNKNOWN_FRAME ((struct frame){.cfa_register = STACK_POINTER})
#define LINKED_FRAME ((struct frame){16, FRAME_POINTER, RETURN_BELOW_CFA, 0, SAVED_FRAME_POINTER})
#define FIXED_FRAME(size)                                                                          \
	((struct frame){size, STACK_POINTER, RETURN_BELOW_CFA, 0, SAVED_FRAME_POINTER})
/* An adapter may have moved the stack pointer of a compiled caller, so it is not the CFA. */
#define INTERPRETED_FRAME                                                                          \
	((struct frame){16, FRAME_POINTER, RETURN_BELOW_CFA, 0, SAVED_BOTH_POINTERS})
#define SHADOWED_FRAME ((struct frame){0, FRAME_POINTER, RETURN_TO_SHADOW, 0, SAVED_NONE})

static inline bool frames_equal(struct frame a, struct frame b)
{
	return !memcmp(&a, &b, sizeof a);
}

struct rules {
	const struct writer *shadow; /* A DWARF expression. */
	struct writer bytes;
	uint32_t size;
	uint32_t offset, written_offset;
	struct frame frame, written; /* frame is in force from offset on. */
	uint8_t stack_pointer_rule;  /* As last written. */
	bool has_row;
};

/* For size bytes of code, which start with an unknown frame. */
void rules_init(struct rules *rules, uint32_t size);
void rules_deinit(struct rules *rules);

/* Offsets come in order. Of several frames for one offset, the last counts. */
void rules_set(struct rules *rules, uint32_t offset, struct frame frame);

/* Ends the rules and lends them to code. Returns false if memory ran out. */
bool rules_finish(struct rules *rules, struct jitreg_code *code);

#endif
