/* Where the frame is at each instruction of HotSpot's code. Each architecture has its own files.
 *
 * Inference would cost more than the agent may for compiled methods, and assumes code that is
 * entered by a call, which the interpreter and some stubs are not. These functions make one quick
 * pass that relies on how HotSpot writes code, and give an unknown frame where in doubt.
 *
 * HotSpot lays out the top of a frame alike on each architecture: from the CFA down, the return
 * address, the caller's frame pointer and, in the interpreter, the caller's stack pointer. */
#ifndef RUNTIMES_HOTSPOT_FRAMES_FRAMES_H
#define RUNTIMES_HOTSPOT_FRAMES_FRAMES_H

#include "jitreg/jitreg.h"
#include "runtimes/hotspot/code-cache.h"

/* Bytes below the interpreter's frame pointer. */
enum { SAVED_METHOD = 24, SAVED_BYTECODE_X86_64 = 64, SAVED_BYTECODE_AARCH64 = 72 };

enum return_place {
	RETURN_UNKNOWN, /* A backtrace ends here. */
	RETURN_BELOW_CFA,
	RETURN_ON_TOP, /* Of the stack. */
	RETURN_IN_REGISTER,
	RETURN_FROM_METHOD, /* Below the CFA too, and the frame holds an interpreted method. */
};

/* It has no padding, so memcmp compares two. */
struct frame {
	uint32_t cfa_offset;
	uint8_t cfa_register;
	uint8_t return_place, return_register;
	uint8_t saved; /* How many of the caller's frame pointer and stack pointer. */
};

enum { SAVED_NONE, SAVED_FRAME_POINTER, SAVED_BOTH_POINTERS };

/* Whoever uses these defines STACK_POINTER and FRAME_POINTER for its architecture. */
#define UNKNOWN_FRAME ((struct frame){.cfa_register = STACK_POINTER})
#define LINKED_FRAME ((struct frame){16, FRAME_POINTER, RETURN_BELOW_CFA, 0, SAVED_FRAME_POINTER})
#define FIXED_FRAME(size)                                                                          \
	((struct frame){size, STACK_POINTER, RETURN_BELOW_CFA, 0, SAVED_FRAME_POINTER})
/* An adapter may have moved the stack pointer of a compiled caller, so it is not the CFA. */
#define INTERPRETED_FRAME                                                                          \
	((struct frame){16, FRAME_POINTER, RETURN_BELOW_CFA, 0, SAVED_BOTH_POINTERS})
#define RUNNING_FRAME                                                                              \
	((struct frame){16, FRAME_POINTER, RETURN_FROM_METHOD, 0, SAVED_BOTH_POINTERS})

static inline bool frames_equal(struct frame a, struct frame b)
{
	return !memcmp(&a, &b, sizeof a);
}

/* Takes the frames of one piece of code, which starts with an unknown one. */
struct frame_sink {
	/* Offsets come in order. Of several frames for one offset, the last counts. */
	void (*set)(struct frame_sink *sink, uint32_t offset, struct frame frame);
	bool has_failed; /* None of the frames can be trusted. */
};

static inline void frames_set(struct frame_sink *sink, uint32_t offset, struct frame frame)
{
	sink->set(sink, offset, frame);
}

/* code has the bytes of the blob or the codelet, which may be any at all. */
struct frame_finder {
	void (*of_method)(struct frame_sink *sink, const struct blob *method, const uint8_t *code);
	void (*of_codelet)(struct frame_sink *sink, const struct codelet *codelet,
			   const uint8_t *code);
	/* Gives the frame during the stub's calls only. Returns the offset of the last. */
	uint32_t (*of_calls)(struct frame_sink *sink, const struct blob *stub, const uint8_t *code);
	/* The offset after the first return or indirect jump, or size. */
	uint32_t (*first_exit)(const uint8_t *code, uint32_t size);
};

extern const struct frame_finder frames_x86_64, frames_aarch64;

#endif
