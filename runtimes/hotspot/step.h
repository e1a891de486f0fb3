/* From a frame in the code cache to its caller. x86-64/ does this. */
#ifndef RUNTIMES_HOTSPOT_STEP_H
#define RUNTIMES_HOTSPOT_STEP_H

#include "runtimes/hotspot/jvm.h"

/* As runtime.h describes step() and resume(). */
const char *jvm_step(struct jvm *jvm, struct runtime_thread *thread,
		     const struct runtime_frame *frame, struct runtime_frame *caller);
bool jvm_resume(struct jvm *jvm, struct runtime_thread *thread, const struct runtime_frame *lost,
		struct runtime_frame *resumed);

#endif
