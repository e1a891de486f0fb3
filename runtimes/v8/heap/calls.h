/* The calls that a physical frame stands for, with their names and places. */
#ifndef RUNTIMES_V8_HEAP_CALLS_H
#define RUNTIMES_V8_HEAP_CALLS_H

#include "runtimes/v8/heap/frames.h"

void calls_init(struct v8 *v8);

/* Forgets all scripts and functions, too. */
void calls_deinit(struct v8 *v8);

/* As struct runtime_reader's calls() and complete(). */
void calls_describe(struct v8 *v8, const struct frame *frame, struct runtime_calls *calls);
void calls_complete(struct v8 *v8, struct runtime_call *call, struct intern_table *texts);

#endif
