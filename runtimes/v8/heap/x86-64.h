/* All that the reader knows of x86-64: the registers that V8 uses, and what its code is about to
 * do.
 *
 * V8's code always leaves the frame pointer at a whole frame. But that is its caller's in prologues
 * and epilogues, and in the many builtins that build a frame only on their slow paths. No table
 * says which. So the instructions ahead are run on paper, until one builds a frame, leaves one, or
 * gives up control with the return address on top of the stack. */
#ifndef RUNTIMES_V8_HEAP_X86_64_H
#define RUNTIMES_V8_HEAP_X86_64_H

#include "runtimes/v8/heap/objects.h"

enum {
	STACK_POINTER = JITREG_X64_RSP,
	FRAME_POINTER = JITREG_X64_RBP,
	FUNCTION_REGISTER = JITREG_X64_RDI,
	BYTECODE_OFFSET_REGISTER = JITREG_X64_R9,
	WASM_INSTANCE_REGISTER = JITREG_X64_RSI,
	ROOT_REGISTER = JITREG_X64_R13,
};

enum {
	ROOT_BIAS = 128,	/* That register points this far into the isolate. */
	ENTRY_SAVED_EXIT = -64, /* From the frame pointer of a builtin that C++ calls. */
};

struct code_range {
	uint64_t start, size;
	enum range_kind {
		RANGE_BUILTIN,	/* It may call and jump away with or without a frame. */
		RANGE_FUNCTION, /* It builds its frame first, if it has one. */
		RANGE_UNKNOWN,	/* The same, but the range is only a window around the pc. */
	} kind;
};

enum verdict {
	HAS_FRAME,
	HAS_NO_FRAME,
	LOST_RETURN, /* It has no frame, and its return address was not found. */
};

struct way_back {
	uint64_t pc, stack_pointer;
};

enum { CODE_WINDOW = 256 << 10 };

struct frame_judge {
	const struct heap *heap;
	const struct architecture *architecture;
	/* Whether the frame pointer's frame could resume at an address. is_proved says that the
	 * code uses the word as a return address; otherwise it only jumps away with that word on
	 * top. */
	bool (*can_return)(struct frame_judge *judge, uint64_t address, uint64_t frame,
			   bool is_proved);
	uint8_t window[CODE_WINDOW]; /* Holds only the instructions that have been decoded. */
};

/* way is filled in for HAS_NO_FRAME. */
enum verdict judge_frame(struct frame_judge *judge, struct code_range code,
			 const struct registers *registers, struct way_back *way);

bool follows_call(const struct heap *heap, uint64_t address);

/* Whether the frame is that of PushAllRegistersAndIterateStack. Each garbage collection runs under
 * this piece of assembly, which has no unwind information. It keeps all registers. */
bool is_in_stack_scanner(const struct heap *heap, const struct registers *registers);

/* For the builtins that C++ calls: gives the caller the registers that their frame has saved. */
void restore_native_registers(const struct heap *heap, const struct registers *frame,
			      struct registers *caller);

/* Where the stack pointer was before a builtin aligned it to call C++ with no exit frame. */
static inline uint64_t stack_before_alignment(const struct heap *heap, uint64_t stack_pointer)
{
	return heap_word(heap, stack_pointer);
}

#endif
