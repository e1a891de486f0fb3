/* The way back into JavaScript's frames, after native code that cannot be unwound.
 *
 * JavaScript calls C++ through an exit frame. The isolate points at the innermost one, and each
 * entry from C++ into JavaScript has saved the one before. */
#ifndef RUNTIMES_V8_HEAP_EXITS_H
#define RUNTIMES_V8_HEAP_EXITS_H

#include "runtimes/v8/heap/frames.h"

/* To be called with each of V8's frames in a walk. */
void exits_note_frame(struct v8 *v8, struct runtime_thread *thread, const struct frame *frame);

/* As struct runtime_reader's resume(). */
bool exits_resume(struct v8 *v8, const struct runtime_thread *thread, const struct registers *lost,
		  struct registers *resumed);

#endif
