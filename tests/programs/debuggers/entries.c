/* Frames that do not start with a call: a cold part, the outermost frame, and code that only keeps
 * the frame pointer. The argument picks one. x86-64. */
#include "jit.h"

static char *add(const char *name, const void *bytes, size_t size, uint32_t unwind,
		 const struct jitreg_step *steps, size_t step_count)
{
	static char *next;
	struct jitreg_code code = {.size = size,
				   .name = name,
				   .unwind = unwind,
				   .steps = steps,
				   .step_count = step_count};

	next = next ? next + SLOT_SIZE : map_code(4096);
	code.start = memcpy(next, bytes, size);
	check(jitreg_add(&code));
	return next;
}

static char *add_hot_and_cold(void)
{
	/* push rbx; xor ebx, ebx; sub rsp, 32; jmp cold */
	static const unsigned char hot[] = {0x53, 0x31, 0xdb, 0x48,	    0x83,
					    0xec, 0x20, 0xeb, SLOT_SIZE - 9};
	static const struct jitreg_step hot_steps[] = {
		{1, JITREG_STEP_CFA, JITREG_X64_RSP, 16},
		{1, JITREG_STEP_SAVED, JITREG_X64_RBX, -16},
		{7, JITREG_STEP_CFA, JITREG_X64_RSP, 48},
	};
	/* call rdi; add rsp, 32; pop rbx; nop; ret */
	static const unsigned char cold[] = {0xff, 0xd7, 0x48, 0x83, 0xc4, 0x20, 0x5b, 0x90, 0xc3};
	static const struct jitreg_step cold_steps[] = {
		{0, JITREG_STEP_CFA, JITREG_X64_RSP, 48},
		{0, JITREG_STEP_SAVED, JITREG_X64_RBX, -16},
		{6, JITREG_STEP_CFA, JITREG_X64_RSP, 16},
		{7, JITREG_STEP_CFA, JITREG_X64_RSP, 8},
		{7, JITREG_STEP_RESTORED, JITREG_X64_RBX, 0},
	};
	char *start =
		add("entered", hot, sizeof hot, JITREG_UNWIND_STEPS, hot_steps, COUNT(hot_steps));

	add("cold", cold, sizeof cold, JITREG_UNWIND_STEPS, cold_steps, COUNT(cold_steps));
	return start;
}

static NOINLINE long enter(function_t function)
{
	return function(stop_here, 0) != 12345;
}

int main(int argc, char **argv)
{
	/* push rbp; mov rbp, rsp; sub rsp, 64; call rdi; leave; ret */
	static const unsigned char chained[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83,
						0xec, 0x40, 0xff, 0xd7, 0xc9, 0xc3};
	static const struct jitreg_step outermost[] = {{0, JITREG_STEP_OUTERMOST, 0, 0}};
	char *start;

	if (argc < 2 || !strcmp(argv[1], "cold"))
		start = add_hot_and_cold();
	else if (!strcmp(argv[1], "outermost"))
		start = add("entered", chained, sizeof chained, JITREG_UNWIND_STEPS, outermost, 1);
	else
		start = add("entered", chained, sizeof chained, JITREG_UNWIND_FRAME_POINTER, NULL,
			    0);
	return !enter((function_t)start);
}
