/* The list that debuggers read, as another JIT would declare it. */
#ifndef TESTS_JIT_LIST_H
#define TESTS_JIT_LIST_H

#include <stdint.h>

struct listed_object {
	struct listed_object *next, *previous;
	char *elf;
	uint64_t size;
};

struct object_list {
	uint32_t version, action;
	struct listed_object *relevant, *first;
};

extern struct object_list debuggers_list __asm__("__jit_debug_descriptor");

#endif
