/* The calls that a frame of Maglev's or TurboFan's code stands for.
 *
 * Where the code calls something that could throw, V8 must be able to rebuild the interpreter's
 * frames. Its description of those, a translation, is exact, and is what V8's own stack traces
 * use. At any other instruction the code's position table answers, as it does in V8's profiler. */
#ifndef RUNTIMES_V8_HEAP_OPTIMIZED_H
#define RUNTIMES_V8_HEAP_OPTIMIZED_H

#include "runtimes/v8/heap/code.h"
#include "runtimes/v8/heap/functions.h"

enum { MOST_INLINED = 64 };

enum site_kind {
	SITE_INSTRUCTION, /* The next to run. */
	SITE_RETURN,	  /* A return address. */
	SITE_DEOPT_EXIT,  /* The return address of a call of the deoptimizer. */
};

struct optimized_call {
	uint64_t shared;
	int32_t character;	 /* In its script, or NO_POSITION, */
	int32_t bytecode_offset; /* or else this may say where, unless it is NO_OFFSET. */
};

/* The SharedFunctionInfo that the code was compiled from. 0 for code that cannot deoptimize. */
uint64_t optimized_shared(struct heap *heap, const struct heap_code *code);

/* The number that its isolate has given to this compilation, plus one. 0 if it has none. */
uint32_t optimization_number(struct heap *heap, const struct heap_code *code);

/* Whether the address follows one of the calls of the deoptimizer at the code's end. */
bool is_deopt_exit(struct heap *heap, const struct heap_code *code, uint64_t address);

/* Gives the calls, innermost first, and returns how many: at least the one of outermost. */
size_t optimized_calls(struct heap *heap, const struct heap_code *code, uint64_t outermost,
		       uint64_t address, enum site_kind kind,
		       struct optimized_call calls[MOST_INLINED]);

#endif
