/* The calls that are under way at one instruction, innermost first. Async-signal-safe. */
#ifndef DWARFGEN_IMAGE_CALLS_H
#define DWARFGEN_IMAGE_CALLS_H

#include "dwarfgen/image/deopt-section.h"

/* The inlining id of the call or function that an id stands for, or is a block of. */
#define CALL_OF(id, inlines)                                                                       \
	({                                                                                         \
		uint32_t owner = (id);                                                             \
		while (owner && !(inlines)[owner - 1].name)                                        \
			owner = (inlines)[owner - 1].parent;                                       \
		owner;                                                                             \
	})

/* Moves a struct jitreg_position out of its inlined call, to the place of that call in its caller.
 * False in the code's own function. Its id is one that CALL_OF() gives, and inlines has the fields
 * of struct jitreg_inline that these macros name. */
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
