/* Generated code that uses CPU time, for the profilers' tests.
 *
 * spin(n) overwrites the frame pointer and runs two loops of n turns. The first is on line 11 of
 * "spin.js". The second is a call of "inner" that was inlined at line 12, on line 21 of "inner.js".
 * All copies have the same bytes. */
#ifndef TESTS_SPIN_H
#define TESTS_SPIN_H

#include "jit.h"

#include <glob.h>
#include <sched.h>
#include <sys/prctl.h>
#include <time.h>

#if defined(__x86_64__)
enum { AT_FIRST_LOOP = 6, AT_SECOND_LOOP = 11, AT_SPIN_END = 16, SPIN_SIZE = 18 };

/* push rbp; xor ebp, ebp; mov rsi, rdi; 1: dec rdi; jnz 1b; 2: dec rsi; jnz 2b; pop rbp; ret */
static const uint8_t spin_code[] = {0x55, 0x31, 0xed, 0x48, 0x89, 0xfe, 0x48, 0xff, 0xcf,
				    0x75, 0xfb, 0x48, 0xff, 0xce, 0x75, 0xfb, 0x5d, 0xc3};
static const struct jitreg_step spin_steps[] = {
	{1, JITREG_STEP_CFA, JITREG_X64_RSP, 16},
	{1, JITREG_STEP_SAVED, JITREG_X64_RBP, -16},
	{17, JITREG_STEP_CFA, JITREG_X64_RSP, 8},
	{17, JITREG_STEP_RESTORED, JITREG_X64_RBP, 0},
};
#elif defined(__riscv)
enum { AT_FIRST_LOOP = 8, AT_SECOND_LOOP = 12, AT_SPIN_END = 16, SPIN_SIZE = 22 };

/* addi sp, sp, -16; sd s0, 0(sp); li s0, 0; mv a1, a0; 1: addi a0, a0, -1; bnez a0, 1b;
 * 2: addi a1, a1, -1; bnez a1, 2b; ld s0, 0(sp); addi sp, sp, 16; ret */
static const uint16_t spin_code[] = {0x1141, 0xe022, 0x4401, 0x85aa, 0x157d, 0xfd7d,
				     0x15fd, 0xfdfd, 0x6402, 0x0141, 0x8082};
static const struct jitreg_step spin_steps[] = {
	{2, JITREG_STEP_CFA, JITREG_RV64_SP, 16},
	{4, JITREG_STEP_SAVED, JITREG_RV64_FP, -16},
	{20, JITREG_STEP_CFA, JITREG_RV64_SP, 0},
	{20, JITREG_STEP_RESTORED, JITREG_RV64_FP, 0},
};
#elif defined(__aarch64__)
enum { AT_FIRST_LOOP = 12, AT_SECOND_LOOP = 20, AT_SPIN_END = 28, SPIN_SIZE = 36 };

/* str x29, [sp, #-16]!; mov x29, #0; mov x1, x0; 1: subs x0, x0, #1; b.ne 1b;
 * 2: subs x1, x1, #1; b.ne 2b; ldr x29, [sp], #16; ret */
static const uint32_t spin_code[] = {0xf81f0ffd, 0xd280001d, 0xaa0003e1, 0xf1000400, 0x54ffffe1,
				     0xf1000421, 0x54ffffe1, 0xf84107fd, 0xd65f03c0};
static const struct jitreg_step spin_steps[] = {
	{4, JITREG_STEP_CFA, JITREG_A64_SP, 16},
	{4, JITREG_STEP_SAVED, JITREG_A64_FP, -16},
	{32, JITREG_STEP_CFA, JITREG_A64_SP, 0},
	{32, JITREG_STEP_RESTORED, JITREG_A64_FP, 0},
};
#endif

static inline struct jitreg_code describe_spin(const char *start, const char *name)
{
	static const struct jitreg_position positions[] = {
		{AT_FIRST_LOOP, 11, 0, 0}, {AT_SECOND_LOOP, 21, 0, 1}, {AT_SPIN_END, 13, 0, 0}};
	static const struct jitreg_inline inner = {"inner", "inner.js", 20, 0, 12, 0};

	return (struct jitreg_code){
		.start = start,
		.size = SPIN_SIZE,
		.name = name,
		.kind = JITREG_KIND_OPTIMIZED,
		.file = "spin.js",
		.line = 10,
		.unwind = JITREG_UNWIND_STEPS,
		.steps = spin_steps,
		.step_count = COUNT(spin_steps),
		.positions = positions,
		.position_count = COUNT(positions),
		.inlines = &inner,
		.inline_count = 1,
	};
}

static inline char *write_spin(char *at)
{
	memcpy(at, spin_code, SPIN_SIZE);
	__builtin___clear_cache(at, at + SPIN_SIZE);
	return at;
}

/* Registers "spin<number>". */
static inline char *add_spin(char *at, int number)
{
	char name[32];

	snprintf(name, sizeof name, "spin%d", number);

	struct jitreg_code code = describe_spin(write_spin(at), name);

	check(jitreg_add(&code));
	return at;
}

static inline long thread_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* For before a fork. gcc's ASan allocates while a thread starts, and the child would find the lock
 * taken for good. A thread names itself after that. */
static inline void wait_for_the_profilers_thread(void)
{
	for (char name[32] = ""; strcmp(name, "jitreg-profile\n") != 0; sched_yield()) {
		glob_t threads = {0};

		glob("/proc/self/task/*/comm", 0, NULL, &threads);
		for (size_t i = 0; i < threads.gl_pathc && strncmp(name, "jitreg-", 7) != 0; i++) {
			FILE *file = fopen(threads.gl_pathv[i], "r");

			if (!file || !fgets(name, sizeof name, file))
				name[0] = '\0';
			if (file)
				fclose(file);
		}
		globfree(&threads);
	}
}

static NOINLINE void burn(const void *code, long milliseconds)
{
	for (long end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)
		((void (*)(long))code)(100000);
}

/* Leaves a witness of which function runs: number + 1 frames of this, and the thread's name. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void descend(const void *code, int number, int left)
{
	char name[16];

	if (left) {
		descend(code, number, left - 1);
	} else {
		snprintf(name, sizeof name, "spin%d", number);
		prctl(PR_SET_NAME, name);
		burn(code, 100);
	}
	stop_here(left);
}

static inline void run_spin(const void *code, int number)
{
	descend(code, number, number);
}

/* Each runs spin0 to spin3. */

static inline void run_spaced(char *memory)
{
	struct jitreg_code code = describe_spin(NULL, "any");
	ptrdiff_t slack = jitreg_perf_slack(&code);

	check(slack);
	for (int i = 4; i--;)
		add_spin(memory + i * (SPIN_SIZE + slack), i);
	for (int i = 0; i < 4; i++)
		run_spin(memory + i * (SPIN_SIZE + slack), i);
}

static inline void run_dense(char *memory)
{
	static const int order[] = {2, 3, 1, 0};

	for (int i = 0; i < 4; i++)
		add_spin(memory + (size_t)order[i] * SPIN_SIZE, order[i]);
	for (int i = 0; i < 4; i++)
		run_spin(memory + (size_t)i * SPIN_SIZE, i);
}

static inline void run_moved_and_reused(char *memory)
{
	run_spin(add_spin(memory, 0), 0);
	check(jitreg_move(memory, write_spin(memory + 1024)));
	run_spin(add_spin(memory, 1), 1);
	run_spin(memory + 1024, 0);
	check(jitreg_remove(memory + 1024));
	run_spin(add_spin(memory + 1024, 2), 2);
	run_spin(add_spin(memory + 4, 3), 3);
}

#endif
