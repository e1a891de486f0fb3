/* JavaScript functions, as V8's SharedFunctionInfo describes all closures of one.
 *
 * A function is known by its script and its number there. Neither changes when the collector moves
 * it, or gives its address to another, so what is remembered here never goes stale. */
#ifndef RUNTIMES_V8_HEAP_FUNCTIONS_H
#define RUNTIMES_V8_HEAP_FUNCTIONS_H

#include "runtimes/v8/heap/positions.h"
#include "runtimes/v8/heap/scripts.h"

struct function {
	char *name; /* Empty if it has none, and NULL if it cannot be read. */
	struct script *script;
	int32_t start; /* The character that opens its parameters, or NO_POSITION. */
};

struct functions {
	struct scripts scripts;
	struct intern_table table;
	struct intern_table positions; /* By function and bytecode offset. */
};

void functions_init(struct functions *functions);
void functions_deinit(struct functions *functions);

/* The address of a closure's SharedFunctionInfo, or 0 if the value is no closure. */
uint64_t closure_shared(struct heap *heap, uint64_t value);

/* The address of the BytecodeArray that an object is or stands in for, or 0. */
uint64_t bytecode_of(struct heap *heap, struct object data);
uint64_t shared_bytecode(struct heap *heap, uint64_t shared);

/* The number of the builtin that implements it, or -1. */
int32_t shared_builtin(const struct heap *heap, uint64_t shared);

/* To free(). Empty if it has none, and NULL if it cannot be read. */
char *shared_name(struct heap *heap, uint64_t shared);

/* NULL for 0 and for one with no script. The result lasts until functions_deinit(). */
const struct function *functions_find(struct functions *functions, struct heap *heap,
				      uint64_t shared);

/* The character that a bytecode of the function stands for, or NO_POSITION. bytecode is a value for
 * bytecode_of(). */
int32_t function_position(struct functions *functions, struct heap *heap,
			  const struct function *function, uint64_t bytecode, int32_t offset);

#endif
