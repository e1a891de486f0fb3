#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/arch/instruction.h"

#include <elf.h>

/* push rbp; mov rbp, rsp */
static const struct jitreg_step frame_pointer_steps[] = {
	{1, JITREG_STEP_CFA, JITREG_X64_RSP, 16},
	{1, JITREG_STEP_SAVED, JITREG_X64_RBP, -16},
	{4, JITREG_STEP_CFA, JITREG_X64_RBP, 16},
};

static const struct register_names register_names[] = {
	{"rax", JITREG_X64_RAX, 0, 0},
	{"rdx", JITREG_X64_RDX, 0, 0},
	{"rcx", JITREG_X64_RCX, 0, 0},
	{"rbx", JITREG_X64_RBX, 0, 0},
	{"rsi", JITREG_X64_RSI, 0, 0},
	{"rdi", JITREG_X64_RDI, 0, 0},
	{"rbp", JITREG_X64_RBP, 0, 0},
	{"rsp", JITREG_X64_RSP, 0, 0},
	{"r", JITREG_X64_R8, 8, 8},
	{"rip", JITREG_X64_RIP, 0, 0},
	{"xmm", JITREG_X64_XMM0, 16, 0},
	{"xmm", JITREG_X64_XMM16, 16, 16},
	{"", 0, 0, 0},
};

/* For rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp and r8 to r15: in user_regs_struct, gregs and perf. */
static const uint8_t thread_places[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0};
static const uint8_t context_places[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7};
static const uint8_t perf_places[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23};

static const uint8_t return_code[] = {0xc3};

/* mov rax, SYS_rt_sigreturn; syscall */
static const uint8_t sigreturn_code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

/* An entry starts with "jmp [rip + offset]". In the first one, that follows a push. */
static bool is_in_plt(struct memory *memory, uint64_t pc)
{
	static const uint8_t jump[] = {0xff, 0x25};

	return pc % 16 == 0 && is_at_code(memory, pc, (struct code_bytes){jump, sizeof jump});
}

const struct architecture architecture_x86_64 = {
	.name = "x86-64",
	.kernel_name = "x86_64",
	.elf_machine = EM_X86_64,
	.register_count = 146, /* Up to APX's r31. */
	.register_names = register_names,
	.stack_pointer = JITREG_X64_RSP,
	.frame_pointer = JITREG_X64_RBP,
	.return_column = JITREG_X64_RIP,
	.detour_cursor = JITREG_X64_R10,
	.detour_return = JITREG_X64_R11,
	.call_push_size = 8,
	.frame_pointer_cfa = 16,
	.general_count = COUNT_OF(thread_places),
	.callee_saved = 1U << JITREG_X64_RBX | 1U << JITREG_X64_RBP | 1U << JITREG_X64_RSP |
			0xfU << JITREG_X64_R12,
	.thread_layout = {.word_count = 27, .pc = 16, .places = thread_places},
	.thread_pointer_word = 21, /* fs_base */
	.context_layout = {.word_count = 17, .pc = 16, .places = context_places},
	.perf_layout = {.word_count = 24, .pc = 8, .places = perf_places},
	.context_offset = 40,
	.return_code = {return_code, sizeof return_code},
	.sigreturn_code = {sigreturn_code, sizeof sigreturn_code},
	.is_in_plt = is_in_plt,
	.frame_pointer_steps = frame_pointer_steps,
	.frame_pointer_step_count = COUNT_OF(frame_pointer_steps),
#ifdef HAVE_ZYDIS
	.instructions = &instructions_x86_64,
#endif
};
