/* The arguments of a call, as short text. Only simple values show their contents. */
#ifndef RUNTIMES_V8_HEAP_VALUES_H
#define RUNTIMES_V8_HEAP_VALUES_H

#include "runtimes/v8/heap/objects.h"

/* Those of the function's frame at a frame pointer, without the receiver. To free(), or NULL. */
char *describe_arguments(struct heap *heap, uint64_t frame);

#endif
