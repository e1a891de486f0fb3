/* One thread's stack, as the walker gives it. */
#ifndef TOOLS_WALK_STACK_H
#define TOOLS_WALK_STACK_H

#include "runtimes/runtime.h"

enum frame_type {
	FRAME_UNKNOWN,
	FRAME_NATIVE,
	FRAME_SIGNAL,	  /* The trampoline between a handler and the code that it interrupted. */
	FRAME_REGISTERED, /* With libjitreg, or in the debuggers' list by another JIT. */
	FRAME_LOGGED,	  /* Known from a perf map, a jitdump or a log. */
	FRAME_RUNTIME,	  /* Read from a runtime's memory. */
};

/* A physical frame. */
struct stack_frame {
	uint64_t pc, sp;
	uint64_t cfa; /* 0 if it is not known. */
	enum frame_type type;
	bool is_stopped;	 /* pc is the next instruction to run, and no return address. */
	bool is_internal;	 /* It is the machinery of the runtime below. Set with the names. */
	struct runtime *runtime; /* Or NULL. */
	struct loaded_module *module; /* For native code. */
	struct jit_object *object;    /* For registered code. */
	const char *gap; /* Why frames may be missing between this one and the next, or NULL. */
	uint32_t first_call,
		call_count; /* Innermost first. Once named, a frame has at least one. */
};

/* It starts as all zeros, and may be used for one walk after another. Its texts and pointers last
 * as long as the walker. */
struct stack {
	ARRAY(struct stack_frame) frames;  /* Innermost first. */
	ARRAY(struct registers) registers; /* Each frame's, if the walker keeps them. */
	struct runtime_calls calls;
	const char *thread_name; /* What a runtime calls the thread, or NULL. */
	const char *end; /* Finishes "the stack ends here because ...". NULL if it is complete. */
};

static inline void stack_deinit(struct stack *stack)
{
	free(stack->frames.items);
	free(stack->registers.items);
	free(stack->calls.list.items);
}

static inline uint64_t frame_instruction(const struct stack_frame *frame)
{
	return frame->pc - !frame->is_stopped;
}

static inline struct runtime_call *frame_calls(const struct stack *stack,
					       const struct stack_frame *frame)
{
	return stack->calls.list.items + frame->first_call;
}

#endif
