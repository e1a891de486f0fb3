#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/arch/instruction.h"

#include <elf.h>

/* EF_RISCV_RVC and EF_RISCV_FLOAT_ABI_DOUBLE, which musl's <elf.h> lacks. */
enum { HAS_COMPRESSED_CODE = 1, PASSES_DOUBLES_IN_REGISTERS = 4 };

/* In compressed instructions: addi sp, sp, -16; sd ra, 8(sp); sd s0, 0(sp); addi s0, sp, 16 */
static const struct jitreg_step frame_pointer_steps[] = {
	{2, JITREG_STEP_CFA, JITREG_RV64_SP, 16},
	{8, JITREG_STEP_CFA, JITREG_RV64_FP, 0},
	{8, JITREG_STEP_SAVED, JITREG_RV64_FP, -16},
	{8, JITREG_STEP_SAVED, JITREG_RV64_RA, -8},
};

static const struct register_names register_names[] = {
	{"ra", JITREG_RV64_RA, 0, 0}, {"sp", JITREG_RV64_SP, 0, 0},
	{"t", JITREG_RV64_X5, 3, 0},  {"s", JITREG_RV64_X8, 2, 0},
	{"a", JITREG_RV64_X10, 8, 0}, {"s", JITREG_RV64_X18, 10, 2},
	{"t", JITREG_RV64_X28, 4, 3}, {"x", JITREG_RV64_X0, 32, 0},
	{"f", JITREG_RV64_F0, 32, 0}, {"", 0, 0, 0},
};

static const uint16_t return_code[] = {0x8082};

/* li a7, SYS_rt_sigreturn; ecall */
static const uint32_t sigreturn_code[] = {0x08b00893, 0x00000073};

/* An entry is four instructions, of which the third is "jalr t1, t3". None touches the stack, and
 * nor does the code ahead of the first entry, which ends in "jr t3". */
static bool is_in_plt(struct memory *memory, uint64_t pc)
{
	static const uint32_t end_of_entry[] = {0x000e0367, 0x00000013};
	static const uint32_t end_of_header[] = {0x0082b283, 0x000e0067};
	uint64_t middle = pc / 16 * 16 + 8;
	struct code_bytes header = {end_of_header, sizeof end_of_header};

	return is_at_code(memory, middle, (struct code_bytes){end_of_entry, sizeof end_of_entry}) ||
	       is_at_code(memory, middle, header) || is_at_code(memory, middle + 16, header);
}

/* The kernel keeps the pc in the place of the register that is always zero. */
static void mend_registers(uint64_t *values, __attribute__((unused)) uint64_t pc,
			   __attribute__((unused)) struct memory *memory)
{
	values[JITREG_RV64_X0] = 0;
}

const struct architecture architecture_riscv64 = {
	.name = "riscv64",
	.kernel_name = "riscv64",
	.elf_machine = EM_RISCV,
	.elf_flags = HAS_COMPRESSED_CODE | PASSES_DOUBLES_IN_REGISTERS,
	.register_count = 128, /* Up to v31. */
	.register_names = register_names,
	.stack_pointer = JITREG_RV64_SP,
	.frame_pointer = JITREG_RV64_FP,
	.return_column = JITREG_RV64_RA,
	.detour_cursor = JITREG_RV64_X30,
	.detour_return = JITREG_RV64_X31,
	.general_count = JITREG_RV64_X31 + 1,
	.callee_saved = 1U << JITREG_RV64_SP | 3U << JITREG_RV64_X8 | 0x3ffU << JITREG_RV64_X18,
	.thread_layout = {.word_count = 32, .pc = 0},
	.thread_pointer_word = JITREG_RV64_X4,
	.context_layout = {.word_count = 32, .pc = 0},
	.perf_layout = {.word_count = 32, .pc = 0},
	.context_offset = 128 + 176, /* A siginfo_t comes first. */
	.return_code = {return_code, sizeof return_code},
	.sigreturn_code = {sigreturn_code, sizeof sigreturn_code},
	.is_in_plt = is_in_plt,
	.mend_registers = mend_registers,
	.frame_pointer_steps = frame_pointer_steps,
	.frame_pointer_step_count = COUNT_OF(frame_pointer_steps),
	.instructions = &instructions_riscv64,
};
