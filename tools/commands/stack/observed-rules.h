/* Unwind rules for one instruction of a runtime's code, made from the frames that are at it.
 *
 * A reader gives a caller's registers, but lldb can only be told where to find them. So this looks
 * for places that hold those values in every sample. The rules are good for the present stop. */
#ifndef TOOLS_COMMANDS_STACK_OBSERVED_RULES_H
#define TOOLS_COMMANDS_STACK_OBSERVED_RULES_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/memory.h"
#include "dwarfgen/unwind/registers.h"

enum { MOST_SAMPLES = 8 };

struct observed_frames {
	const struct architecture *target;
	struct memory *memory;
	/* Each points to a frame's registers, which its caller's follow. */
	const struct registers *samples[MOST_SAMPLES];
	size_t count;
};

struct observed_rules {
	struct jitreg_step steps[UNWIND_ROW_COLUMNS + 2];
	size_t count;
	const struct jitreg_expression *expression; /* Or NULL. */
};

/* With no sample, or no place for the return address, the rules end the stack. */
void observe_rules(const struct observed_frames *frames, struct observed_rules *rules);

#endif
