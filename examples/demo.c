/* A JIT in one page. It "compiles" checkout() from shop.js, with total() inlined, and runs it. */
#include <jitreg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* clang-format off */
#if defined(__x86_64__) /* push rbp; xor ebp, ebp; call rdi; pop rbp; ret */
static const uint8_t machine_code[] = {0x55, 0x31, 0xed, 0xff, 0xd7, 0x5d, 0xc3};
static const struct jitreg_step steps[] = {
	{1, JITREG_STEP_CFA, JITREG_X64_RSP, 16}, {1, JITREG_STEP_SAVED, JITREG_X64_RBP, -16},
	{6, JITREG_STEP_CFA, JITREG_X64_RSP, 8}, {6, JITREG_STEP_RESTORED, JITREG_X64_RBP, 0}};
enum { CALL = 3, LEAVE = 5 };
#elif defined(__aarch64__) /* stp x29, x30, [sp, #-16]!; mov x29, #0; blr x0; ldp x29, x30, [sp], #16; ret */
static const uint32_t machine_code[] = {0xa9bf7bfd, 0xd280001d, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
static const struct jitreg_step steps[] = {
	{4, JITREG_STEP_REMEMBER, 0, 0}, {4, JITREG_STEP_CFA, JITREG_A64_SP, 16},
	{4, JITREG_STEP_SAVED, JITREG_A64_FP, -16}, {4, JITREG_STEP_SAVED, JITREG_A64_LR, -8},
	{16, JITREG_STEP_RECALL, 0, 0}};
enum { CALL = 8, LEAVE = 12 };
#elif defined(__riscv) /* addi sp, sp, -16; sd ra, 8(sp); jalr a0; ld ra, 8(sp); addi sp, sp, 16; ret */
static const uint16_t machine_code[] = {0x1141, 0xe406, 0x9502, 0x60a2, 0x0141, 0x8082};
static const struct jitreg_step steps[] = {
	{2, JITREG_STEP_CFA, JITREG_RV64_SP, 16}, {4, JITREG_STEP_SAVED, JITREG_RV64_RA, -8},
	{10, JITREG_STEP_CFA, JITREG_RV64_SP, 0}, {10, JITREG_STEP_RESTORED, JITREG_RV64_RA, 0}};
enum { CALL = 4, LEAVE = 6 };
#endif

static void load_price(void)
{
	volatile int *volatile price = NULL;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the crash to look at. */
	*price = 42;
}

int main(void)
{
	char *start = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(start, machine_code, sizeof machine_code);
	mprotect(start, 4096, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(start, start + sizeof machine_code);

	struct jitreg_inline total = {.name = "total", .file = "cart.js", .line = 3, .call_line = 12};
	struct jitreg_position positions[] = {{.offset = CALL, .line = 5, .inlined = 1},
					      {.offset = LEAVE, .line = 13}};
	struct jitreg_code code = {
		.start = start, .size = sizeof machine_code,
		.name = "checkout", .file = "shop.js", .line = 10,
		.unwind = JITREG_UNWIND_STEPS, .steps = steps, .step_count = sizeof steps / sizeof *steps,
		.positions = positions, .position_count = 2, .inlines = &total, .inline_count = 1,
	};
	if (jitreg_add(&code)) {
		fprintf(stderr, "%s\n", jitreg_last_error());
		return 1;
	}
	((void (*)(void (*)(void)))start)(load_price);
	return 0;
}
