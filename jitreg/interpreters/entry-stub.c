#include "jitreg/interpreters/entry-stub.h"

#include <errno.h>
#include <sys/mman.h>

/* Each keeps the chain of frame pointers, and has the argument at ARGUMENT_BELOW_CFA. */
/* clang-format off */
#if defined(__x86_64__)
static const uint8_t entry_code[] = {
	0xf3, 0x0f, 0x1e, 0xfa,	/* endbr64 */
	0x55,			/* push rbp */
	0x48, 0x89, 0xe5,	/* mov rbp, rsp */
	0x57, 0x57,		/* push rdi, twice for the alignment */
	0xff, 0xd6,		/* call rsi */
	0xc9,			/* leave */
	0xc3,			/* ret */
};
static const struct jitreg_step entry_steps[] = {
	{5, JITREG_STEP_CFA, JITREG_X64_RSP, 16},
	{5, JITREG_STEP_SAVED, JITREG_X64_RBP, -16},
	{9, JITREG_STEP_CFA, JITREG_X64_RSP, 24},
	{10, JITREG_STEP_CFA, JITREG_X64_RSP, 32},
	{10, JITREG_STEP_INTERPRETING, 0, -8},
	{12, JITREG_STEP_SAVED, JITREG_X64_RIP, -8},
	{13, JITREG_STEP_CFA, JITREG_X64_RSP, 8},
	{13, JITREG_STEP_RESTORED, JITREG_X64_RBP, 0},
};
#elif defined(__aarch64__)
static const uint32_t entry_code[] = {
	0xd10083ff, /* sub sp, sp, #32 */
	0xa9017bfd, /* stp x29, x30, [sp, #16] */
	0x910043fd, /* add x29, sp, #16 */
	0xf90007e0, /* str x0, [sp, #8] */
	0xd63f0020, /* blr x1 */
	0xa9417bfd, /* ldp x29, x30, [sp, #16] */
	0x910083ff, /* add sp, sp, #32 */
	0xd65f03c0, /* ret */
};
static const struct jitreg_step entry_steps[] = {
	{4, JITREG_STEP_CFA, JITREG_A64_SP, 32},
	{8, JITREG_STEP_SAVED, JITREG_A64_FP, -16},
	{8, JITREG_STEP_SAVED, JITREG_A64_LR, -8},
	{16, JITREG_STEP_INTERPRETING, 0, -8},
	{20, JITREG_STEP_SAVED, JITREG_A64_LR, -8},
	{24, JITREG_STEP_RESTORED, JITREG_A64_FP, 0},
	{24, JITREG_STEP_RESTORED, JITREG_A64_LR, 0},
	{28, JITREG_STEP_CFA, JITREG_A64_SP, 0},
};
#elif defined(__riscv)
static const uint32_t entry_code[] = {
	0xfe010113, /* addi sp, sp, -32 */
	0x00113c23, /* sd ra, 24(sp) */
	0x00813823, /* sd s0, 16(sp) */
	0x02010413, /* addi s0, sp, 32 */
	0x00a13423, /* sd a0, 8(sp) */
	0x000580e7, /* jalr a1 */
	0x01813083, /* ld ra, 24(sp) */
	0x01013403, /* ld s0, 16(sp) */
	0x02010113, /* addi sp, sp, 32 */
	0x00008067, /* ret */
};
static const struct jitreg_step entry_steps[] = {
	{4, JITREG_STEP_CFA, JITREG_RV64_SP, 32},
	{8, JITREG_STEP_SAVED, JITREG_RV64_RA, -8},
	{12, JITREG_STEP_SAVED, JITREG_RV64_FP, -16},
	{20, JITREG_STEP_INTERPRETING, 0, -8},
	{24, JITREG_STEP_SAVED, JITREG_RV64_RA, -8},
	{28, JITREG_STEP_RESTORED, JITREG_RV64_RA, 0},
	{32, JITREG_STEP_RESTORED, JITREG_RV64_FP, 0},
	{36, JITREG_STEP_CFA, JITREG_RV64_SP, 0},
};
#endif
/* clang-format on */

/* Clang's -fsanitize=function has jitreg_interpret() read the bytes before the entry. */
enum { ENTRY_OFFSET = 16, MAPPED_SIZE = ENTRY_OFFSET + sizeof entry_code };

static int place_entry(struct interpreter *interpreter, char *page, const char *name,
		       struct problem *problem)
{
	struct jitreg_code code = {.start = page + ENTRY_OFFSET,
				   .size = sizeof entry_code,
				   .name = name,
				   .kind = JITREG_KIND_STUB,
				   .unwind = JITREG_UNWIND_STEPS,
				   .steps = entry_steps,
				   .step_count = COUNT_OF(entry_steps),
				   .interpreter = &interpreter->handle};

	memcpy(page + ENTRY_OFFSET, entry_code, sizeof entry_code);
	if (mprotect(page, MAPPED_SIZE, PROT_READ | PROT_EXEC))
		return refuse(problem, errno, "argument needs executable memory: %s",
			      strerror(errno));
	__builtin___clear_cache(page, page + MAPPED_SIZE);

	/* With no unwinder in the process, there is no exception to stop. */
	int result = jitreg_enable(JITREG_OUTPUT_UNWINDER);

	if (!result || result == -ENOTSUP)
		result = jitreg_add(&code);
	return result ? refuse(problem, -result, "%s", jitreg_last_error()) : 0;
}

int entry_stub_create(struct interpreter *interpreter, const char *name, struct problem *problem)
{
	char *page =
		mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return refuse_no_memory(problem);

	int result = place_entry(interpreter, page, name, problem);

	if (result)
		munmap(page, MAPPED_SIZE);
	else
		interpreter->handle.enter = (jitreg_entry *)(page + ENTRY_OFFSET);
	return result;
}
