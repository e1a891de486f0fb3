/* Measures how much stack the library needs. */
#ifndef TESTS_PAINTED_STACK_H
#define TESTS_PAINTED_STACK_H

#include "jit.h"

#include <ucontext.h>

static const unsigned char *callers_end; /* What is below this is the library's. */

static NOINLINE void note_own_frame(void)
{
	callers_end = __builtin_frame_address(0);
}

/* The function starts with note_own_frame(). */
static inline size_t stack_needed_by(void (*function)(void))
{
	enum { PAINT = 0xab, STACK_SIZE = 64 << 10 };
	static _Alignas(64) unsigned char stack[STACK_SIZE];
	ucontext_t outer, inner;
	size_t clean = 0;

	memset(stack, PAINT, sizeof stack);
	getcontext(&inner);
	inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	inner.uc_link = &outer;
	makecontext(&inner, function, 0);
	swapcontext(&outer, &inner);
	while (stack[clean] == PAINT)
		clean++;
	return (size_t)(callers_end - (stack + clean));
}

#endif
