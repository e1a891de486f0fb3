/* Finds the caller of code that has no unwind rule, by running its next instructions on paper.
 *
 * A runtime's stubs have no common shape, but each must put the stack back before it leaves. So
 * only moves of whole registers are followed, either way of a branch will do, and a call is taken
 * to return as a C function does. The process is not written to. */
#ifndef RUNTIMES_SUPPORT_LOOK_AHEAD_H
#define RUNTIMES_SUPPORT_LOOK_AHEAD_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/memory.h"
#include "dwarfgen/unwind/registers.h"

struct instruction;

/* An instruction that leaves the code or its frame, and the state just before it. */
struct way_out {
	enum way_kind {
		OUT_BY_RETURN,
		OUT_BY_JUMP,
		OUT_BY_INDIRECT_JUMP,
		OUT_BY_CALL,
		OUT_BY_FRAME_POINTER
	} kind;
	struct registers registers;
	struct memory *memory; /* With what has been stored on the way. It reads only words. */
	/* The words on top of the stack, or 0. They may be known when their address is not. */
	uint64_t top, second;
};

enum progress { GOES_ON, DEAD_END, ACCEPTED };

struct look_ahead {
	struct memory *memory;
	const struct architecture *architecture;
	uint64_t start, end; /* The code. A jump to anywhere else is a way out. */
	uint8_t *scratch;    /* As large as the code. */
	/* After false the search goes on: past a call, and else on another path. */
	bool (*accept)(struct look_ahead *search, const struct way_out *way);
	/* May be NULL. It comes before a move to the frame pointer, which with builds_frame is from
	 * the stack pointer. */
	enum progress (*at_frame_pointer)(struct look_ahead *search, const struct way_out *way,
					  bool builds_frame);
	uint32_t most_instructions; /* On all paths together. 0 is enough for unrolled code. */
};

/* Whether a way out was accepted. None is found if this build cannot decode instructions. */
bool follow_code(struct look_ahead *search, const struct registers *registers);

/* The instruction's offset and target count from search->start. */
bool look_ahead_decode(const struct look_ahead *search, uint64_t pc,
		       struct instruction *instruction);

#endif
