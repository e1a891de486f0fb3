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

static const struct register_names register_names[] = {
	{"x", JITREG_A64_X0, 31, 0},
	{"sp", JITREG_A64_SP, 0, 0},
	{"v", JITREG_A64_V0, 32, 0},
	{"", 0, 0, 0},
};

static const uint32_t return_code[] = {0xd65f03c0};

/* mov x8, #SYS_rt_sigreturn; svc #0 */
static const uint32_t sigreturn_code[] = {0xd2801168, 0xd4000001};

/* An entry is four instructions from "adrp x16" to "br x17". The first has a push ahead of them. */
static bool is_in_plt(struct memory *memory, uint64_t pc)
{
	static const uint32_t branch = 0xd61f0220;
	const uint32_t push = 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */
	const uint32_t adrp_x16 = 0x90000010, adrp_mask = 0x9f00001f;
	uint32_t before[2];

	for (uint64_t end = pc; end < pc + 4 * sizeof branch; end += sizeof branch)
		if (is_at_code(memory, end, (struct code_bytes){&branch, sizeof branch}))
			return memory_read(memory, end - 4 * sizeof branch, before,
					   sizeof before) &&
			       before[0] != push && (before[1] & adrp_mask) == adrp_x16;
	return false;
}

/* glibc's swapcontext() keeps its return address in x1, and has no rule that says so. A landing
 * pad for branches may come first. */
static void mend_registers(uint64_t *values, uint64_t pc, struct memory *memory)
{
	static const uint32_t resume[] = {0xaa0103fe, 0xd65f03c0}; /* mov x30, x1; ret */
	struct code_bytes code = {resume, sizeof resume};

	if (pc == values[JITREG_A64_LR] &&
	    (is_at_code(memory, pc, code) || is_at_code(memory, pc + sizeof *resume, code)))
		values[JITREG_A64_LR] = values[JITREG_A64_X1];
}

const struct architecture architecture_aarch64 = {
	.name = "aarch64",
	.kernel_name = "aarch64",
	.elf_machine = EM_AARCH64,
	.register_count = 128, /* Up to SVE's z31. */
	.register_names = register_names,
	.stack_pointer = JITREG_A64_SP,
	.frame_pointer = JITREG_A64_FP,
	.return_column = JITREG_A64_LR,
	.detour_cursor = JITREG_A64_X16,
	.detour_return = JITREG_A64_X17,
	.signs_return_addresses = true,
	.frame_pointer_cfa = 16,
	.general_count = JITREG_A64_SP + 1,
	.callee_saved = 0x7ffU << JITREG_A64_X19 | 1U << JITREG_A64_SP,
	.thread_layout = {.word_count = 34, .pc = 32},
	.thread_pointer_note = NT_ARM_TLS,
	.context_layout = {.word_count = 33, .pc = 32},
	.perf_layout = {.word_count = 33, .pc = 32},
	.context_offset = 128 + 184, /* A siginfo_t comes first. */
	.return_code = {return_code, sizeof return_code},
	.sigreturn_code = {sigreturn_code, sizeof sigreturn_code},
	.is_in_plt = is_in_plt,
	.mend_registers = mend_registers,
	.frame_pointer_steps = frame_pointer_steps,
	.frame_pointer_step_count = COUNT_OF(frame_pointer_steps),
	.instructions = &instructions_aarch64,
};
