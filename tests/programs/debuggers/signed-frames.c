/* An aarch64 function that signs its return address with "key-a" or "key-b", or only keeps the
 * frame-pointer "chain". */
#include "jit.h"

static NOINLINE long enter(function_t function)
{
	return function(stop_here, 0) != 12345;
}

int main(int argc, char **argv)
{
	int key = argc > 1 && !strcmp(argv[1], "key-b");
	int chain = argc > 1 && !strcmp(argv[1], "chain");
	uint32_t words[] = {
		key ? 0xd503237f : 0xd503233f, /* pacibsp or paciasp */
		0xa9bf7bfd,		       /* stp x29, x30, [sp, #-16]! */
		0x910003fd,		       /* mov x29, sp */
		0xd63f0000,		       /* blr x0 */
		0xa8c17bfd,		       /* ldp x29, x30, [sp], #16 */
		chain ? 0xd65f03c0
		: key ? 0xd50323ff
		      : 0xd50323bf, /* ret, autibsp or autiasp */
		0xd65f03c0,	    /* ret */
	};
	const struct jitreg_step steps[] = {
		{4, JITREG_STEP_SIGNED, 0, key},
		{8, JITREG_STEP_REMEMBER, 0, 0},
		{8, JITREG_STEP_CFA, JITREG_A64_SP, 16},
		{8, JITREG_STEP_SAVED, JITREG_A64_FP, -16},
		{8, JITREG_STEP_SAVED, JITREG_A64_LR, -8},
		{20, JITREG_STEP_RECALL, 0, 0},
		{24, JITREG_STEP_AUTHENTICATED, 0, 0},
	};
	char *start = memcpy(map_code(4096), words, sizeof words);

	__builtin___clear_cache(start, start + sizeof words);
	start += chain * sizeof *words;
	check(jitreg_add(&(struct jitreg_code){
		.start = start,
		.size = sizeof words - chain * sizeof *words,
		.name = "entered",
		.unwind = chain ? JITREG_UNWIND_FRAME_POINTER : JITREG_UNWIND_STEPS,
		.steps = steps,
		.step_count = COUNT(steps),
	}));
	return !enter((function_t)start);
}
