/* Ways to make the frame of a caller, and to check it. */
#ifndef RUNTIMES_HOTSPOT_X86_64_CALLERS_H
#define RUNTIMES_HOTSPOT_X86_64_CALLERS_H

#include "runtimes/hotspot/frames/x86-64.h"
#include "runtimes/hotspot/jvm.h"

enum { WORD = 8 };

/* The interpreter is entered with its caller's stack pointer here, which an adapter has moved. */
enum { SENDER_AT_ENTRY = JITREG_X64_R13 };

/* Java code keeps no register for its caller but the two pointers. The frame pointer is that in
 * callee, which may be NULL. */
void jvm_set_caller(struct runtime_frame *caller, uint64_t pc, uint64_t stack_pointer,
		    const struct registers *callee);

/* False if the rule is unknown, or needs a register that is. */
bool jvm_follow_rule(struct memory *memory, struct frame rule, const struct registers *callee,
		     struct runtime_frame *caller);

/* Whether a call of Java can return to the frame. It is noted as making one. */
bool jvm_is_java_caller(struct jvm *jvm, struct runtime_frame *caller);

#endif
