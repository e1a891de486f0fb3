/* Stops in stop_here() under frames that gdb does not show by itself.
 *
 *   switch   generated code runs it on a stack above the thread's own
 *   cut      the unwind rules of generated code lead to no memory
 *   long     a call is inlined past line 65,535 */
#include "jit.h"

#include <pthread.h>

enum { STACK_SIZE = 1 << 18 };

static char *code_at;

static NOINLINE void *worker(void *stack)
{
	((void (*)(callee_t, void *))code_at)(stop_here, (char *)stack + STACK_SIZE);
	return NULL;
}

static void switch_stacks(void)
{
	/* push rbp; mov rbp, rsp; mov rsp, rsi; call rdi; leave; ret */
	static const uint8_t bytes[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x89,
					0xf4, 0xff, 0xd7, 0xc9, 0xc3};
	char *stacks = map_code(2 * STACK_SIZE);
	pthread_attr_t attributes;
	pthread_t thread;

	check(jitreg_add(&(struct jitreg_code){.start = memcpy(code_at, bytes, sizeof bytes),
					       .size = sizeof bytes,
					       .name = "switcher",
					       .unwind = JITREG_UNWIND_FRAME_POINTER}));
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stacks, STACK_SIZE);
	pthread_create(&thread, &attributes, worker, stacks + STACK_SIZE);
	pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
	/* The frame pointer, which the code clears, then leads to no memory. */
	static const struct jitreg_step astray[] = {{1, JITREG_STEP_CFA, JITREG_X64_RBP, 16}};
	static const struct jitreg_inline call = {"inner", "inner.ts", 3, 0, 70012, 1};
	struct jitreg_position positions[4];

	code_at = map_code(SLOT_SIZE);
	if (count < 2 || !strcmp(arguments[1], "switch")) {
		switch_stacks();
		return 0;
	}

	struct jitreg_code code = describe_function(code_at, "outer", 70010, positions);

	if (!strcmp(arguments[1], "cut")) {
		code.steps = astray;
		code.step_count = COUNT(astray);
	} else {
		code.inlines = &call;
		code.inline_count = 1;
		positions[1] = (struct jitreg_position){AT_CALL, 4, 0, 1};
	}
	write_function(code_at, 0);
	check(jitreg_add(&code));
	return (int)((function_t)code_at)(stop_here, 0);
}
