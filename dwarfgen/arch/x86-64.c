#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/arch/instruction.h"

#include <elf.h>

/* push rbp; mov rbp, rsp */
static const struct jitreg_step frame_pointer_steps[] = {
	{1, JITREG_STEP_CFA, JITREG_X64_RSP, 16},
	{1, JITREG_STEP_SAVED, JITREG_X64_RBP, -16},
	{4, JITREG_STEP_CFA, JITREG_X64_RBP, 16},
};

const struct architecture architecture_x86_64 = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,
	.register_count = 146, /* Up to APX's r31. */
	.stack_pointer = JITREG_X64_RSP,
	.frame_pointer = JITREG_X64_RBP,
	.return_column = JITREG_X64_RIP,
	.call_push_size = 8,
	.frame_pointer_steps = frame_pointer_steps,
	.frame_pointer_step_count = COUNT_OF(frame_pointer_steps),
#ifdef HAVE_ZYDIS
	.instructions = &instructions_x86_64,
#endif
};
