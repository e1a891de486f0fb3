/* Walks sound stacks of many shapes. */
#include "walks.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <ucontext.h>
#include <unwind.h>

static void mixed_frames(void)
{
	run_below_jit(expect_whole_stack);
}

static void take_few(void)
{
	void *pcs[4] = {0};

	errno = EDOM;
	EXPECT(jitreg_backtrace(pcs, 0, NULL) == 0 && jitreg_backtrace(pcs, -1, NULL) == 0);
	for (int round = 0; round < 2; round++)
		EXPECT(jitreg_backtrace(pcs, 3, NULL) == 3 && !pcs[3]);
	EXPECT(pcs[2] == (char *)functions[2] + AT_ADD && errno == EDOM);
}

static void max_and_errno(void)
{
	run_below_jit(take_few);
}

#ifdef __GLIBC__
struct trace {
	void *pcs[MOST_FRAMES];
	int count;
};

static _Unwind_Reason_Code note_pc(struct _Unwind_Context *context, void *argument)
{
	struct trace *trace = argument;

	if (_Unwind_GetIP(context) && trace->count < MOST_FRAMES)
		trace->pcs[trace->count++] = (void *)_Unwind_GetIP(context);
	return _URC_NO_REASON;
}

static NOINLINE int compare_with_libgcc(const void *left, const void *right)
{
	struct trace theirs = {0};
	void *ours[MOST_FRAMES];

	_Unwind_Backtrace(note_pc, &theirs);
	EXPECT(jitreg_backtrace(ours, MOST_FRAMES, NULL) == theirs.count && theirs.count > 5);
	EXPECT(!memcmp(ours + 1, theirs.pcs + 1, (theirs.count - 1) * sizeof *ours));
	EXPECT(summarize(NULL).end == JITREG_WALK_OUTERMOST);
	return *(const int *)left - *(const int *)right;
}

/* Realignment together with alloca makes gcc describe the frame with expressions. */
static NOINLINE void sort_in_odd_frame(size_t count)
{
	_Alignas(256) volatile int aligned = 0;
	int *numbers = alloca(count * sizeof *numbers);

	for (size_t i = 0; i < count; i++)
		numbers[i] = (int)(i * 7 % count) + aligned;
	qsort(numbers, count, sizeof *numbers, compare_with_libgcc);
	KEEP_FRAME();
}

static void *sort(void *unused)
{
	volatile char large[70000];

	large[0] = 20;
	sort_in_odd_frame((size_t)large[0]);
	KEEP_FRAME();
	return unused;
}

static void native_frames(void)
{
	pthread_t thread;

	sort(NULL);
	EXPECT(!pthread_create(&thread, NULL, sort, NULL) && !pthread_join(thread, NULL));
}
#endif

static void on_inner_signal(void *context)
{
	EXPECT(is_whole(summarize(NULL), "f2 f1 f0 ") && summarize(NULL).signals == 2);
	EXPECT(is_whole(summarize(context), "f2 f1 f0 ") && summarize(context).signals == 1);
	_exit(0);
}

static NOINLINE void fault(void)
{
	*(volatile char *)(map_stack(PAGE) - 1) = 0;
}

static void on_outer_signal(void *context)
{
	sigset_t none;

	EXPECT(summarize(context).signals == 0);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL); /* ThreadSanitizer blocks them all in a handler. */
	__builtin_trap();
}

static void nested_signals(void)
{
	stack_t stack = {.ss_sp = map_stack(PAGE), .ss_size = PAGE};

	EXPECT(!sigaltstack(&stack, NULL));
	handle(SIGSEGV, on_outer_signal);
	handle(SIGILL, on_inner_signal);
	handle(SIGTRAP, on_inner_signal);
	run_below_jit(fault);
	EXPECT(false);
}

static void on_null_call(void *context)
{
	EXPECT(is_whole(summarize(context), "f0 ") && is_whole(summarize(NULL), "f0 "));
	_exit(0);
}

static void null_call(void)
{
	use_small_signal_stack();
	handle(SIGSEGV, on_null_call);
	functions[0](NULL, 0);
	EXPECT(false);
}

static void on_overflow(void *context)
{
	struct jitreg_frame frame;
	struct jitreg_walk walk;
	int count = 0;

	for (jitreg_walk_begin(&walk, context); jitreg_walk_next(&walk, &frame);)
		count += frame.type == JITREG_FRAME_COMPILED;
	EXPECT(count > 500 && jitreg_walk_ended(&walk) == JITREG_WALK_OUTERMOST);
	_exit(0);
}

static NOINLINE long recurse(long x)
{
	return functions[0](recurse, x) + 1;
}

static void *overflow(void *unused)
{
	use_small_signal_stack();
	recurse(0);
	return unused;
}

static void stack_overflow(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	handle(SIGSEGV, on_overflow);
	EXPECT(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 1 << 18));
	EXPECT(!pthread_create(&thread, &attributes, overflow, NULL));
	pthread_join(thread, NULL);
	EXPECT(false);
}

#ifdef __GLIBC__
static ucontext_t first_context, second_context;

static void expect_coroutine(struct summary summary)
{
	EXPECT(!strcmp(summary.names, "f2 f1 f0 ") && !summary.has_main);
	EXPECT(summary.end == JITREG_WALK_OUTERMOST);
}

static void yield(void)
{
	expect_coroutine(summarize(NULL));
	EXPECT(is_whole(summarize(&first_context), ""));
	swapcontext(&second_context, &first_context);
}

static void coroutine(void)
{
	run_below_jit(yield);
}

static void switched_stacks(void)
{
	char *stack = map_stack(PAGE);

	getcontext(&second_context);
	second_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = PAGE};
	makecontext(&second_context, coroutine, 0);
	swapcontext(&first_context, &second_context);
	expect_coroutine(summarize(&second_context));
	EXPECT(!munmap(stack, PAGE));
	EXPECT(summarize(&second_context).end == JITREG_WALK_UNREADABLE);
}
#endif

static void (*call_back)(void (*)(void));

static void go_through_library(void)
{
	call_back(expect_whole_stack);
}

static void libraries(void)
{
	for (char **path = arguments; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);

		EXPECT(library);
		call_back = dlsym(library, "call_back");
		printf("%p\n", (void *)call_back);
		run_below_jit(go_through_library);
		dlclose(library);
	}
}

static const char *expected_names;
static int expected_end;

static void expect_end(void)
{
	struct summary summary = summarize(NULL);

	EXPECT(summary.end == expected_end && !strcmp(summary.names, expected_names));
}

static void walk_expecting(const char *names, int end)
{
	expected_names = names;
	expected_end = end;
	run_below_jit(expect_end);
}

static void add_large_f1(char *start, size_t size)
{
	struct jitreg_step steps[COUNT(function_steps)];
	struct jitreg_code code = {.start = start, .size = size, .name = "f1"};

	for (size_t i = 0; i < COUNT(steps); i++) {
		steps[i] = function_steps[i];
		steps[i].offset += size - CODE_SIZE;
	}
	code.unwind = JITREG_UNWIND_STEPS;
	code.steps = steps;
	code.step_count = COUNT(steps);
	functions[1] = (function_t)(start + size - CODE_SIZE);
	write_function((char *)functions[1], 0);
	check(jitreg_add(&code));
}

/* summarize() warms the cache, and fails if the cache then disagrees with the iterator. */
static void changed_code(void)
{
	char *place = (char *)functions[1];
	struct jitreg_code bare = {.start = place, .size = CODE_SIZE, .name = "bare"};

	mixed_frames();
	check(jitreg_add(&bare));
	walk_expecting("f2 bare ", JITREG_WALK_NO_RULE);
	add_numbered(place, 1);
	mixed_frames();
	check(jitreg_move(place, arena + (1 << 19)));
	walk_expecting("f2 ", JITREG_WALK_UNKNOWN_CODE);
	check(jitreg_move(arena + (1 << 19), place));
	mixed_frames();
	check(jitreg_remove(place));
	walk_expecting("f2 ", JITREG_WALK_UNKNOWN_CODE);
	add_numbered(place, 1);
	mixed_frames();
	check(jitreg_remove_range(place, 1));
	walk_expecting("f2 ", JITREG_WALK_UNKNOWN_CODE);
	for (size_t size = 1 << 10; size < 1 << 19; size *= 2) {
		bare.start = arena + PAGE + 4096;
		add_large_f1((char *)bare.start, size);
		mixed_frames();
		check(jitreg_add(&bare));
		walk_expecting("f2 ", JITREG_WALK_UNKNOWN_CODE);
	}
}

static const struct scenario scenarios[] = {
	SCENARIO(mixed_frames),	 SCENARIO(max_and_errno),   SCENARIO(nested_signals),
	SCENARIO(null_call),	 SCENARIO(stack_overflow),  SCENARIO(libraries),
	SCENARIO(changed_code),
#ifdef __GLIBC__
	SCENARIO(native_frames), SCENARIO(switched_stacks),
#endif
};

MAIN(scenarios)
