/* Code for the unwinding benchmarks: each function calls the next one of a list. */
#ifndef BENCH_CHAIN_H
#define BENCH_CHAIN_H

#include "bench/measure.h"

#include <jitreg.h>

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

typedef void link_function(void *const *rest);

enum { LINK_SLOT = 64 };

#if defined(__x86_64__)
/* push rbx; mov rax, [rdi]; add rdi, 8; call rax; pop rbx; ret */
static const uint8_t link_code[] = {0x53, 0x48, 0x8b, 0x07, 0x48, 0x83,
				    0xc7, 0x08, 0xff, 0xd0, 0x5b, 0xc3};
static const struct jitreg_step link_steps[] = {
	{1, JITREG_STEP_CFA, JITREG_X64_RSP, 16},
	{1, JITREG_STEP_SAVED, JITREG_X64_RBX, -16},
	{11, JITREG_STEP_CFA, JITREG_X64_RSP, 8},
};
#else
/* str x30, [sp, #-16]!; ldr x1, [x0], #8; blr x1; ldr x30, [sp], #16; ret */
static const uint32_t link_code[] = {0xf81f0ffe, 0xf8408401, 0xd63f0020, 0xf84107fe, 0xd65f03c0};
static const struct jitreg_step link_steps[] = {
	{4, JITREG_STEP_CFA, JITREG_A64_SP, 16},
	{4, JITREG_STEP_SAVED, JITREG_A64_LR, -16},
	{16, JITREG_STEP_CFA, JITREG_A64_SP, 0},
	{16, JITREG_STEP_RESTORED, JITREG_A64_LR, 0},
};
#endif

static inline char *map_links(size_t count)
{
	void *memory = mmap(NULL, count * LINK_SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	return (char *)memory;
}

static inline void *write_link(char *at)
{
	memcpy(at, link_code, sizeof link_code);
	__builtin___clear_cache(at, at + sizeof link_code);
	return at;
}

static inline void add_link(const char *at)
{
	struct jitreg_code code;

	memset(&code, 0, sizeof code);
	code.start = at;
	code.size = sizeof link_code;
	code.name = "link";
	code.unwind = JITREG_UNWIND_STEPS;
	code.steps = link_steps;
	code.step_count = sizeof link_steps / sizeof *link_steps;
	if (jitreg_add(&code))
		abort();
}

enum { FIGURES = 4 };

/* The least of each figure over some runs, each in a new process. */
static inline void least_in_children(void (*run)(double *figures), int runs, double *least)
{
	double *figures = (double *)mmap(NULL, FIGURES * sizeof *figures, PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status = 1;

	for (int done = 0; done < runs; done++) {
		if (!fork()) {
			run(figures);
			_exit(0);
		}
		if (wait(&status) < 0 || status)
			abort();
		for (int i = 0; i < FIGURES; i++)
			least[i] = done && least[i] < figures[i] ? least[i] : figures[i];
	}
	munmap(figures, FIGURES * sizeof *figures);
}

#endif
