/* The calls that are under way at one instruction, innermost first. Async-signal-safe. */
#ifndef DWARFGEN_IMAGE_CALLS_H
#define DWARFGEN_IMAGE_CALLS_H

#include "dwarfgen/image/deopt-section.h"

/* Moves a struct jitreg_position out of its inlined call, to the place of that call in its caller.
 * False in the code's own function. inlines has the fields of struct jitreg_inline that say so. */
#define STEP_OUT_OF_INLINED(position, inlines)                                                     \
	({                                                                                         \
		uint32_t callee = (position)->inlined;                                             \
		if (callee)                                                                        \
			*(position) = (struct jitreg_position){                                    \
				(position)->offset, (inlines)[callee - 1].call_line,               \
				(inlines)[callee - 1].call_column, (inlines)[callee - 1].parent};  \
		callee != 0;                                                                       \
	})

/* Of an encoded function. The calls' strings are in its image. */
struct calls {
	struct function function;
	struct jitreg_position position; /* Within the next call. */
	bool has_next;
};

bool calls_next(struct calls *calls, struct jitreg_call *call);

#endif
