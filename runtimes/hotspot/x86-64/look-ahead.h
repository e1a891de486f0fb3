/* Finds a stub's caller by following its instructions from the current one to a way out.
 *
 * HotSpot's stubs have no common shape and record no entries, but each must put the stack back
 * before it leaves. So only moves of whole registers are followed, either way of a branch will do,
 * and a call is taken to return as a C function does. The process is not written to. */
#ifndef RUNTIMES_HOTSPOT_X86_64_LOOK_AHEAD_H
#define RUNTIMES_HOTSPOT_X86_64_LOOK_AHEAD_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/memory.h"
#include "dwarfgen/unwind/registers.h"

/* An instruction that leaves the code, for good or for a call, and the state just before it. */
struct way_out {
	enum { OUT_BY_RETURN, OUT_BY_JUMP, OUT_BY_INDIRECT_JUMP, OUT_BY_CALL } kind;
	struct registers registers;
	struct memory
		*memory; /* With what has been stored on the way. It reads whole words only. */
	uint64_t top;	 /* The word on top of the stack, or 0. It may be known when its address is
			    not. */
};

struct look_ahead {
	struct memory *memory;
	const struct architecture *architecture;
	uint64_t start, end; /* The code. A jump to anywhere else is a way out. */
	uint8_t *scratch;    /* As large as the code. */
	/* After false, the search goes on. */
	bool (*accept)(struct look_ahead *search, const struct way_out *way);
};

/* Whether a way out was accepted. None is found if this build cannot decode instructions. */
bool follow_code(struct look_ahead *search, const struct registers *registers);

#endif
