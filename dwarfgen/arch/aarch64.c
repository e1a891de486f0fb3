#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/arch/instruction.h"

#include <elf.h>

/* stp x29, x30, [sp, #-16]!; mov x29, sp */
static const struct jitreg_step frame_pointer_steps[] = {
	{4, JITREG_STEP_CFA, JITREG_A64_SP, 16},
	{4, JITREG_STEP_SAVED, JITREG_A64_FP, -16},
	{4, JITREG_STEP_SAVED, JITREG_A64_LR, -8},
	{8, JITREG_STEP_CFA, JITREG_A64_FP, 16},
};

const struct architecture architecture_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.register_count = 128, /* Up to SVE's z31. */
	.stack_pointer = JITREG_A64_SP,
	.frame_pointer = JITREG_A64_FP,
	.return_column = JITREG_A64_LR,
	.signs_return_addresses = true,
	.frame_pointer_steps = frame_pointer_steps,
	.frame_pointer_step_count = COUNT_OF(frame_pointer_steps),
	.instructions = &instructions_aarch64,
};
