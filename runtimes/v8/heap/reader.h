/* Reads the frames of node, started with no flag, from its memory. docs/node.md says what it finds.
 */
#ifndef RUNTIMES_V8_HEAP_READER_H
#define RUNTIMES_V8_HEAP_READER_H

#include "runtimes/runtime.h"

extern const struct runtime_reader v8_reader;

#endif
