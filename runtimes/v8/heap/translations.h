/* Reads which frames V8's deoptimizer would build at one place in optimized code.
 *
 * A translation is a list of instructions: one that begins it, one for each frame, and one for
 * each value in that frame. To save room, it can take runs of them from an earlier translation. */
#ifndef RUNTIMES_V8_HEAP_TRANSLATIONS_H
#define RUNTIMES_V8_HEAP_TRANSLATIONS_H

#include "runtimes/v8/heap/positions.h"

struct translated_frame {
	int32_t literal;	 /* The index of its SharedFunctionInfo. */
	int32_t bytecode_offset; /* NO_OFFSET in a builtin. */
};

/* Gives the frames of functions, outermost first, of the translation at an offset in a ByteArray.
 * Returns how many, or 0 if it is not as it should be. */
size_t translation_read(struct heap *heap, uint64_t array, int32_t offset,
			struct translated_frame *frames, size_t room);

#endif
