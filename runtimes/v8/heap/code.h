/* Machine code in V8's heap, found from the address of one of its instructions. */
#ifndef RUNTIMES_V8_HEAP_CODE_H
#define RUNTIMES_V8_HEAP_CODE_H

#include "runtimes/v8/heap/objects.h"

enum code_kind {
	CODE_BASELINE,
	CODE_MAGLEV,
	CODE_TURBOFAN,
	CODE_REGEXP,
	CODE_INTERPRETER, /* A copy of its entry, made for --interpreted-frames-native-stack. */
	CODE_WRAPPER,
};

struct heap_code {
	uint64_t start, size; /* Of the instructions. Their safepoint table follows. */
	uint64_t object;      /* The address of the Code. */
	uint64_t data;	      /* A value: the deoptimization data, or baseline code's bytecode. */
	uint64_t positions; /* A value: the position table, or baseline code's table of offsets. */
	enum code_kind kind;
};

enum { CODE_HINTS = 4096 };

/* Where the code around some addresses last started. A hint is checked each time that it is used.
 */
struct code_hints {
	uint64_t starts[CODE_HINTS];
};

bool code_recall(struct code_hints *hints, struct heap *heap, uint64_t address,
		 struct heap_code *code);

/* Goes backwards to the code's header, but not below lowest. */
bool code_search(struct code_hints *hints, struct heap *heap, uint64_t address, uint64_t lowest,
		 struct heap_code *code);

#endif
