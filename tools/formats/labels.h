/* A perf map or a jitdump has one label for a piece of code. Some runtimes put its kind, its file
 * and its line in there. Any other label is just the name. */
#ifndef TOOLS_FORMATS_LABELS_H
#define TOOLS_FORMATS_LABELS_H

#include "tools/code/runtime-code.h"

enum producer { PRODUCER_UNKNOWN, PRODUCER_V8, PRODUCER_CPYTHON };

/* Whether a description can have that range. */
bool is_code_range(uint64_t start, uint64_t size);

/* Starts a description of a valid range. It borrows the label and changes it. */
enum producer describe_labelled_code(struct runtime_code *code, uint64_t start, uint64_t size,
				     char *label);

#endif
