/* Where the frame is at each instruction of HotSpot's code. Each architecture has its own file.
 *
 * JITREG_UNWIND_INFER would cost more than the agent may for compiled methods, and assumes code
 * that is entered by a call, which the interpreter and some stubs are not. These functions make one
 * quick pass that relies on how HotSpot writes code, and give an unknown frame where in doubt. */
#ifndef JVM_FRAMES_H
#define JVM_FRAMES_H

#include "jvm/hotspot.h"
#include "jvm/rules.h"

void frames_of_method(struct rules *rules, const struct blob *method);
void frames_of_codelet(struct rules *rules, const struct codelet *codelet);

/* Gives the frame during the stub's calls only. Returns the offset of the last. */
uint32_t frames_of_calls(struct rules *rules, const struct blob *stub);

/* The offset after the stub's first return or indirect jump, or its size. */
uint32_t frames_first_exit(const struct blob *stub);

#endif
