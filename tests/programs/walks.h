/* What the programs that test the stack walker share: a stack of JIT and C frames, and checks. */
#ifndef TESTS_WALKS_H
#define TESTS_WALKS_H

#include "jit.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#define TEXT_OF(number) #number
#define EXPECT_AT(condition, text, line)                                                           \
	((condition) ? (void)0 : give_up("line " TEXT_OF(line) ": " text "\n"))
#define EXPECT(condition) EXPECT_AT(condition, #condition, __LINE__)

/* Keeps the call before it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum { DEPTH = 3, MOST_FRAMES = 48, PAGE = 1 << 16 };

__attribute__((noreturn)) static void give_up(const char *text)
{
	if (write(2, text, strlen(text)) > 0)
		jitreg_print_backtrace(2, NULL);
	_exit(1);
}

static char *arena;
static function_t functions[DEPTH];
static void (*at_the_bottom)(void);
static void *return_from_main;

static NOINLINE long descend(long level)
{
	if (level < DEPTH)
		functions[level](descend, level + 1);
	else
		at_the_bottom();
	KEEP_FRAME();
	return 0;
}

/* Calls it below f0, f1 and f2, with a C frame between each two. */
static inline void run_below_jit(void (*bottom)(void))
{
	at_the_bottom = bottom;
	descend(0);
}

struct summary {
	char names[32]; /* Of the JIT calls, innermost first, each with a space behind it. */
	int count, signals, end;
	bool has_main;
};

/* Walks with the iterator, and expects the same pcs of jitreg_backtrace(), cold and warm. */
static NOINLINE struct summary summarize(const void *context)
{
	struct summary summary = {.names = ""};
	struct jitreg_frame frame;
	struct jitreg_call call;
	void *pcs[MOST_FRAMES];
	char text[32];
	volatile int one = 1;

	for (int round = 0; round < 2; round++) {
		int count = jitreg_backtrace(pcs, MOST_FRAMES, context);
		/* Only now on the stack: a handler needs this or that call, not both. */
		struct jitreg_walk walk[one];

		summary = (struct summary){.names = ""};
		jitreg_walk_begin(walk, context);
		for (; summary.count < MOST_FRAMES && jitreg_walk_next(walk, &frame);
		     summary.count++) {
			EXPECT(summary.count < count);
			EXPECT(pcs[summary.count] == frame.pc || (!context && !summary.count));
			summary.has_main |= frame.pc == return_from_main;
			summary.signals += frame.type == JITREG_FRAME_SIGNAL;
			if (jitreg_walk_calls(walk, &call, 1, text, sizeof text) &&
			    strlen(summary.names) + strlen(call.name) + 2 <= sizeof summary.names)
				stpcpy(stpcpy(strchr(summary.names, 0), call.name), " ");
		}
		EXPECT(summary.count == count);
		summary.end = jitreg_walk_ended(walk);
	}
	return summary;
}

static inline bool is_whole(struct summary summary, const char *names)
{
#ifdef __GLIBC__ /* musl has no unwind information of its own. */
	if (summary.end != JITREG_WALK_OUTERMOST)
		return false;
#endif
	return summary.has_main && !strcmp(summary.names, names);
}

static inline void expect_whole_stack(void)
{
	EXPECT(is_whole(summarize(NULL), "f2 f1 f0 "));
}

/* With a page that cannot be touched on each side. size is at most PAGE. */
static inline char *map_stack(size_t size)
{
	char *memory = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	EXPECT(memory != MAP_FAILED && !mprotect(memory + PAGE, size, PROT_READ | PROT_WRITE));
	return memory + PAGE;
}

/* The kernel's frame is a good part of 8 KiB, and sanitizers need far more. */
static inline void use_small_signal_stack(void)
{
#if defined(__x86_64__) && !defined(SANITIZED)
	stack_t stack = {.ss_sp = map_stack(PAGE), .ss_size = 8192};
#else
	stack_t stack = {.ss_sp = map_stack(PAGE), .ss_size = PAGE};
#endif

	EXPECT(!sigaltstack(&stack, NULL));
}

static void (*handlers[NSIG])(void *context);

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)info;
	handlers[number](context);
}

static inline void handle(int number, void (*handler)(void *context))
{
	struct sigaction action = {.sa_sigaction = on_signal,
				   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};

	handlers[number] = handler;
	EXPECT(!sigaction(number, &action, NULL));
}

struct scenario {
	const char *name;
	void (*run)(void);
};

#define SCENARIO(function)                                                                         \
	{                                                                                          \
#function, function                                                                \
	}

static char **arguments;

static inline int run_scenario(const struct scenario *scenarios, size_t count, char **argv,
			       void *main_returns_to)
{
	return_from_main = (void *)((uintptr_t)main_returns_to & ((UINT64_C(1) << 48) - 1));
	arguments = argv + 2;
	arena = map_code(1 << 20);
	for (int i = 0; i < DEPTH; i++)
		functions[i] = add_numbered(arena + i * 4 * SLOT_SIZE, i);
	for (size_t i = 0; i < count; i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		scenarios[i].run();
		return 0;
	}
	give_up("no such scenario\n");
}

#define MAIN(scenarios)                                                                            \
	int main(int argc, char **argv)                                                            \
	{                                                                                          \
		EXPECT(argc > 1);                                                                  \
		int status = run_scenario(scenarios, COUNT(scenarios), argv,                       \
					  __builtin_return_address(0));                            \
		KEEP_FRAME();                                                                      \
		return status;                                                                     \
	}

#endif
