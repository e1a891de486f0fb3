/* A tiny code generator for test programs, for each architecture.
 *
 * Every function it makes is `long f(long (*callee)(long), long x)` and returns
 * callee(x) + addend. It overwrites the frame pointer, so only its steps can unwind it. */
#ifndef TESTS_JIT_H
#define TESTS_JIT_H

#include <jitreg.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define NOINLINE __attribute__((noinline, used))

/* For code that tests step through, where ThreadSanitizer would add calls of its own. */
#if __has_attribute(disable_sanitizer_instrumentation)
#define UNINSTRUMENTED __attribute__((disable_sanitizer_instrumentation))
#else
#define UNINSTRUMENTED __attribute__((no_sanitize("thread")))
#endif

typedef long (*callee_t)(long);
typedef long (*function_t)(callee_t, long);

/* The offsets at which its four lines start: enter, keep x in the frame, call, add and leave. */
#if defined(__x86_64__)
enum { AT_KEEP = 7, AT_CALL = 11, AT_ADD = 19, AT_STORE = 25, AT_LEAVE = 29, CODE_SIZE = 35 };
enum { X_REGISTER = JITREG_X64_RSI, X_SLOT = -32 };

static const struct jitreg_step function_steps[] = {
	{1, JITREG_STEP_CFA, JITREG_X64_RSP, 16}, {1, JITREG_STEP_SAVED, JITREG_X64_RBP, -16},
	{5, JITREG_STEP_CFA, JITREG_X64_RSP, 32}, {33, JITREG_STEP_CFA, JITREG_X64_RSP, 16},
	{34, JITREG_STEP_CFA, JITREG_X64_RSP, 8}, {34, JITREG_STEP_RESTORED, JITREG_X64_RBP, 0},
};

static inline void write_function(char *at, int addend)
{
	/* clang-format off */
	static const unsigned char code[CODE_SIZE] = {
		0x55,			/* push rbp */
		0x48, 0x83, 0xec, 0x10,	/* sub rsp, 16 */
		0x31, 0xed,		/* xor ebp, ebp */
		0x48, 0x89, 0x34, 0x24,	/* mov [rsp], rsi */
		0x48, 0x89, 0xf8,	/* mov rax, rdi */
		0x48, 0x89, 0xf7,	/* mov rdi, rsi */
		0xff, 0xd0,		/* call rax */
		0x48, 0x05, 0, 0, 0, 0,	/* add rax, addend */
		0x48, 0x89, 0x04, 0x24,	/* mov [rsp], rax */
		0x48, 0x83, 0xc4, 0x10,	/* add rsp, 16 */
		0x5d,			/* pop rbp */
		0xc3,			/* ret */
	};
	/* clang-format on */

	memcpy(at, code, sizeof code);
	memcpy(at + AT_ADD + 2, &addend, sizeof addend);
}
#elif defined(__aarch64__)
enum { AT_KEEP = 8, AT_CALL = 12, AT_ADD = 24, AT_STORE = 28, AT_LEAVE = 32, CODE_SIZE = 40 };
enum { X_REGISTER = JITREG_A64_X1, X_SLOT = -16 };

static const struct jitreg_step function_steps[] = {
	{4, JITREG_STEP_CFA, JITREG_A64_SP, 32},      {4, JITREG_STEP_SAVED, JITREG_A64_FP, -32},
	{4, JITREG_STEP_SAVED, JITREG_A64_LR, -24},   {36, JITREG_STEP_CFA, JITREG_A64_SP, 0},
	{36, JITREG_STEP_RESTORED, JITREG_A64_FP, 0}, {36, JITREG_STEP_RESTORED, JITREG_A64_LR, 0},
};

static inline void write_function(char *at, int addend)
{
	uint32_t code[] = {
		0xa9be7bfd,				       /* stp x29, x30, [sp, #-32]! */
		0xd280001d,				       /* mov x29, #0 */
		0xf9000be1,				       /* str x1, [sp, #16] */
		0xaa0003e2,				       /* mov x2, x0 */
		0xaa0103e0,				       /* mov x0, x1 */
		0xd63f0040,				       /* blr x2 */
		0x91000000 | (uint32_t)(addend & 0xfff) << 10, /* add x0, x0, #addend */
		0xf9000be0,				       /* str x0, [sp, #16] */
		0xa8c27bfd,				       /* ldp x29, x30, [sp], #32 */
		0xd65f03c0,				       /* ret */
	};

	memcpy(at, code, sizeof code);
	__builtin___clear_cache(at, at + sizeof code);
}
#elif defined(__riscv)
enum { AT_KEEP = 8, AT_CALL = 10, AT_ADD = 16, AT_STORE = 24, AT_LEAVE = 26, CODE_SIZE = 34 };
enum { X_REGISTER = JITREG_RV64_X11, X_SLOT = -16 };

static const struct jitreg_step function_steps[] = {
	{2, JITREG_STEP_CFA, JITREG_RV64_SP, 32},
	{6, JITREG_STEP_SAVED, JITREG_RV64_FP, -32},
	{6, JITREG_STEP_SAVED, JITREG_RV64_RA, -24},
	{32, JITREG_STEP_CFA, JITREG_RV64_SP, 0},
	{32, JITREG_STEP_RESTORED, JITREG_RV64_FP, 0},
	{32, JITREG_STEP_RESTORED, JITREG_RV64_RA, 0},
};

static inline void write_function(char *at, int addend)
{
	/* clang-format off */
	uint16_t code[] = {
		0x1101, 0xe406, 0xe022,	/* addi sp, sp, -32; sd ra, 8(sp); sd s0, 0(sp) */
		0x4401,			/* li s0, 0 */
		0xe82e,			/* sd a1, 16(sp) */
		0x862a, 0x852e, 0x9602,	/* mv a2, a0; mv a0, a1; jalr a2 */
		(uint16_t)(0x05b7 | addend << 12), (uint16_t)(addend >> 4), /* lui a1, addend */
		0x81b1, 0x952e,		/* srli a1, a1, 12; add a0, a0, a1 */
		0xe82a,			/* sd a0, 16(sp) */
		0x60a2, 0x6402, 0x6105,	/* ld ra, 8(sp); ld s0, 0(sp); addi sp, sp, 32 */
		0x8082,			/* ret */
	};
	/* clang-format on */

	memcpy(at, code, sizeof code);
	__builtin___clear_cache(at, at + sizeof code);
}
#endif

enum { SLOT_SIZE = 64 };

static inline void check(long result)
{
	if (result >= 0)
		return;
	fprintf(stderr, "%s\n", jitreg_last_error());
	exit(99);
}

static inline char *map_code(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	return (char *)memory;
}

/* The function's lines in "test.js" are line (enter), + 1 (keep x), + 2 (call), + 3 (add), and
 * + 4 (leave). The caller provides room for the positions. */
static inline struct jitreg_code describe_function(const char *start, const char *name,
						   uint32_t line,
						   struct jitreg_position positions[4])
{
	const uint32_t offsets[] = {AT_KEEP, AT_CALL, AT_ADD, AT_LEAVE};
	struct jitreg_code code;

	memset(&code, 0, sizeof code);
	memset(positions, 0, 4 * sizeof *positions);
	for (uint32_t i = 0; i < COUNT(offsets); i++) {
		positions[i].offset = offsets[i];
		positions[i].line = line + 1 + i;
	}
	code.start = start;
	code.size = CODE_SIZE;
	code.name = name;
	code.file = "test.js";
	code.line = line;
	code.unwind = JITREG_UNWIND_STEPS;
	code.steps = function_steps;
	code.step_count = COUNT(function_steps);
	code.positions = positions;
	code.position_count = COUNT(offsets);
	return code;
}

/* Writes and registers "f<number>", which adds number % 4096 and starts at line 10 * number + 10.
 */
static inline function_t add_numbered(char *at, int number)
{
	struct jitreg_position positions[4];
	char name[32];

	snprintf(name, sizeof name, "f%d", number);
	write_function(at, number % 4096);

	struct jitreg_code code = describe_function(at, name, 10 * number + 10, positions);

	check(jitreg_add(&code));
	return (function_t)at;
}

static inline void invite_a_debugger(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	puts("ready");
	fflush(stdout);
}

/* Tests put their breakpoints here. */
static NOINLINE UNINSTRUMENTED long stop_here(long x)
{
	__asm__ volatile("" ::: "memory");
	return x;
}

#endif
