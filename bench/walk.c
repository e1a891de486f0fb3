/* Times walks through 60 different functions, beside libunwind and libgcc on native frames. */
#include "bench/chain.h"

#include <dlfcn.h>
#include <ucontext.h>
#include <unwind.h>

enum { DEPTH = 60, MIXES = 50, MOST_FRAMES = DEPTH * MIXES + 40, BATCHES = 40, BATCH_NS = 500000 };

#define NATIVE(number)                                                                             \
	static __attribute__((noinline)) void native_##number(void *const *rest)                   \
	{                                                                                          \
		((link_function *)*rest)(rest + 1);                                                \
		__asm__ volatile("" : : "r"(number));                                              \
	}
#define NAME(number) native_##number,
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define SIXTY(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6)

SIXTY(NATIVE)

static void *pcs[MOST_FRAMES];
static int (*unw_backtrace)(void **pcs, int max);

static int with_jitreg(void)
{
	return jitreg_backtrace(pcs, MOST_FRAMES, NULL);
}

static double untimed_ns;

/* Setting a hook makes every cached rule stale. That is no part of the walk. */
static int with_stale_cache(void)
{
	double start = now_ns();

	jitreg_hook_kind(JITREG_KIND_WASM, NULL, NULL);
	untimed_ns += now_ns() - start;
	return with_jitreg();
}

static int with_iterator(void)
{
	struct jitreg_frame frame;
	struct jitreg_walk walk;
	int count = 0;

	for (jitreg_walk_begin(&walk, NULL); jitreg_walk_next(&walk, &frame);)
		pcs[count++] = (void *)frame.pc;
	return count;
}

static int with_libunwind(void)
{
	return unw_backtrace(pcs, MOST_FRAMES);
}

static _Unwind_Reason_Code note_pc(struct _Unwind_Context *context, void *count)
{
	pcs[(*(int *)count)++] = (void *)_Unwind_GetIP(context);
	return _URC_NO_REASON;
}

static int with_libgcc(void)
{
	int count = 0;

	_Unwind_Backtrace(note_pc, &count);
	return count;
}

/* With RANDOM_CALLS the functions come MIXES times, in new orders: no caller can be guessed. */
enum setting { USUAL, RANDOM_CALLS, ON_FIBER };

static const struct row {
	const char *title;
	int (*walk)(void);
	uint32_t registered; /* 0 for native frames. */
	enum setting setting;
} rows[] =
	{
		{"libunwind, native", with_libunwind, 0, USUAL},
		{"libgcc, native", with_libgcc, 0, USUAL},
		{"jitreg_backtrace, native", with_jitreg, 0, USUAL},
		{"jitreg_backtrace, JIT of 10,000", with_jitreg, 10000, USUAL},
		{"jitreg_backtrace, JIT of 1,000,000", with_jitreg, 1000000, USUAL},
		{"libunwind, native, random calls", with_libunwind, 0, RANDOM_CALLS},
		{"jitreg_backtrace, JIT, random calls", with_jitreg, 10000, RANDOM_CALLS},
		{"no cached rule, native", with_stale_cache, 0, USUAL},
		{"no cached rule, JIT of 10,000", with_stale_cache, 10000, USUAL},
		{"no cached rule, JIT of 1,000,000", with_stale_cache, 1000000, USUAL},
		{"iterator, native", with_iterator, 0, USUAL},
		{"iterator, JIT of 10,000", with_iterator, 10000, USUAL},
		{"jitreg_backtrace, on a fiber", with_jitreg, 10000, ON_FIBER},
		{"iterator, on a fiber", with_iterator, 10000, ON_FIBER},
},
  *row;

enum { COLD, WARM };

static double *results;

static int depth(void)
{
	return row->setting == RANDOM_CALLS ? DEPTH * MIXES : DEPTH;
}

static double time_per_frame(long walks)
{
	double start = now_ns() - untimed_ns;
	long frames = 0;

	for (long i = 0; i < walks; i++)
		frames += row->walk();
	if (frames <= DEPTH * walks)
		abort();
	return (now_ns() - untimed_ns - start) / (double)frames;
}

static void time_walks(void *const *rest)
{
	/* Real frames are larger, and do not all share the walker's own page. */
	char distance[4096];

	__asm__ volatile("" : : "r"(distance), "r"(rest));
	now_ns();
	results[COLD] = time_per_frame(1);
	results[WARM] = time_per_frame(10);
	for (int batch = 0; batch < BATCHES; batch++) {
		double ns = time_per_frame((long)(BATCH_NS / results[WARM] / depth()) + 1);

		results[WARM] = ns < results[WARM] ? ns : results[WARM];
	}
}

static void *chain[DEPTH * MIXES + 1] = {SIXTY(NAME)};

static void call_chain(void)
{
	((link_function *)chain[0])(chain + 1);
}

static void call_chain_on_fiber(void)
{
	static char stack[1 << 18];
	ucontext_t thread, fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	fiber.uc_link = &thread;
	makecontext(&fiber, call_chain, 0);
	swapcontext(&thread, &fiber);
}

static void run(double *figures)
{
	char *arena = map_links(row->registered + 1);
	uint32_t *order = numbers(row->registered + 1, 1);

	for (size_t i = 0; row->registered && i <= row->registered; i++)
		add_link(arena + i * LINK_SLOT);
	for (int i = 0; row->registered && i < DEPTH; i++)
		chain[i] = write_link(arena + (size_t)order[i] * LINK_SLOT);
	for (int i = DEPTH; i < depth(); i++)
		chain[i] = chain[random_below(DEPTH)];
	chain[depth()] = time_walks;
	free(order);
	results = figures;
	(row->setting == ON_FIBER ? call_chain_on_fiber : call_chain)();
}

int main(void)
{
	/* Linked, it would take the place of libgcc's _Unwind_Backtrace. */
	void *libunwind = dlopen("libunwind.so.8", RTLD_NOW);
	double all[sizeof rows / sizeof *rows][FIGURES];

	unw_backtrace = libunwind ? dlsym(libunwind, "unw_backtrace") : NULL;
	if (!unw_backtrace) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	printf("%-36s %28s %28s\n", "ns a frame, and times as fast as", "warm libunwind    libgcc",
	       "first libunwind    libgcc");
	for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
		row = &rows[i];
		least_in_children(run, 5, all[i]);
	}
	for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
		printf("%-36s", rows[i].title);
		for (int k = WARM; k >= COLD; k--)
			printf(" %8.1f %8.2fx %8.2fx", all[i][k], all[0][k] / all[i][k],
			       all[1][k] / all[i][k]);
		printf("\n");
	}
	return 0;
}
