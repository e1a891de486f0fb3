/* Walks at the worst moments, and over corrupt stacks. */
#include "seeded.h"
#include "walks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <ucontext.h>

#if defined(__x86_64__)
#define PC(context) (context)->uc_mcontext.gregs[REG_RIP]
#define SP(context) (context)->uc_mcontext.gregs[REG_RSP]
#define FP(context) (context)->uc_mcontext.gregs[REG_RBP]
enum { SP_NUMBER = JITREG_X64_RSP, FP_NUMBER = JITREG_X64_RBP, RETURN_NUMBER = JITREG_X64_RIP };
#elif defined(__riscv)
#define PC(context) (context)->uc_mcontext.__gregs[REG_PC]
#define SP(context) (context)->uc_mcontext.__gregs[REG_SP]
#define FP(context) (context)->uc_mcontext.__gregs[REG_S0]
enum { SP_NUMBER = JITREG_RV64_SP, FP_NUMBER = JITREG_RV64_FP, RETURN_NUMBER = JITREG_RV64_RA };
#elif defined(__aarch64__)
#define PC(context) (context)->uc_mcontext.pc
#define SP(context) (context)->uc_mcontext.sp
#define FP(context) (context)->uc_mcontext.regs[29]
enum { SP_NUMBER = JITREG_A64_SP, FP_NUMBER = JITREG_A64_FP, RETURN_NUMBER = JITREG_A64_LR };
#endif

enum { SLOTS = 256 };

/* The slots lie between and behind f0, f1 and f2, so that their image changes all the time. */
static char *slot(uint32_t number)
{
	return arena + (number * 4 + 1) * SLOT_SIZE;
}

static void add_guest(char *place)
{
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(place, "guest", 700, positions);

	check(jitreg_add(&code));
}

static void change_some_code(void)
{
	char *place = slot(random_below(SLOTS));
	uint32_t choice = random_below(8);

	if (choice < 5)
		add_guest(place);
	else if (choice < 7)
		jitreg_remove(place);
	else
		jitreg_move(place, slot(random_below(SLOTS)));
}

static volatile long walks;

static void on_interruption(void *context)
{
	long count = __atomic_add_fetch(&walks, 1, __ATOMIC_RELAXED);
	struct jitreg_call call;
	char text[16];

	EXPECT(!strcmp(summarize(context).names, "f2 f1 f0 "));
	if (jitreg_lookup(slot(count % SLOTS) + AT_CALL, &call, 1, text, sizeof text))
		EXPECT(!strcmp(call.name, "guest") && call.line == 702);
}

#if defined(__x86_64__)
enum { TRAP_FLAG = 0x100 };

#ifdef SANITIZED
enum { STEPPED_ROUNDS = 1 };
#else
enum { STEPPED_ROUNDS = 6 };
#endif

static volatile bool is_stepping;
static void (*at_each_step)(void *);

static void on_step(void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

	*flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	if (is_stepping)
		at_each_step(context);
}

static void start_stepping(void (*handler)(void *))
{
	use_small_signal_stack();
	handle(SIGTRAP, on_step);
	at_each_step = handler;
	is_stepping = true;
	__asm__ volatile("int3" ::: "memory");
}

static void step_through_changes(void)
{
	void *pcs[MOST_FRAMES];

	start_stepping(on_interruption);
	for (uint32_t i = 0; i < STEPPED_ROUNDS; i++) {
		add_guest(slot(2 * i));
		add_guest(slot(2 * i + 1));
		add_guest(slot(2 * i + 1));
		check(jitreg_move(slot(2 * i), slot(SLOTS - 1 - i)));
		check(jitreg_remove(slot(i % 2 ? 2 * i + 1 : SLOTS - 1 - i)));
	}
	jitreg_backtrace(pcs, MOST_FRAMES, NULL);
	jitreg_remove_range(slot(DEPTH), SLOTS * 4 * SLOT_SIZE);
	is_stepping = false;
	EXPECT(walks > 10000);
}

static void signal_at_every_instruction(void)
{
	run_below_jit(step_through_changes);
}

static void on_step_in_g(void *context)
{
	void *pcs[2];

	if ((uintptr_t)PC((ucontext_t *)context) - (uintptr_t)slot(DEPTH) >= SLOT_SIZE)
		return;
	EXPECT(is_whole(summarize(context), "g f0 "));
	EXPECT(jitreg_backtrace(pcs, 2, context) == 2 && pcs[1] == (char *)functions[0] + AT_ADD);
	walks++;
}

static void frame_pointer_code(void)
{
	/* push rbp; mov rbp, rsp; push rax; leave; ret */
	static const unsigned char bytes[] = {0x55, 0x48, 0x89, 0xe5, 0x50, 0xc9, 0xc3};
	struct jitreg_code code = {.start = slot(DEPTH), .size = sizeof bytes, .name = "g"};

	code.unwind = JITREG_UNWIND_FRAME_POINTER;
	memcpy(slot(DEPTH), bytes, sizeof bytes);
	check(jitreg_add(&code));
	start_stepping(on_step_in_g);
	functions[0]((callee_t)slot(DEPTH), 0);
	is_stepping = false;
	EXPECT(walks == 5);
}
#endif

static int workers_ready;

/* The loader and the libraries that it starts have code without unwind rules. */
static void on_interruption_in_loader(void *context)
{
	struct summary summary = summarize(context);

	EXPECT(!strcmp(summary.names, "f2 f1 f0 ") || summary.end != JITREG_WALK_OUTERMOST);
	__atomic_add_fetch(&walks, 1, __ATOMIC_RELAXED);
}

static _Thread_local bool uses_loader;

static void work(void)
{
	for (long round = 0;; round++) {
		void *volatile memory = malloc(random_below(100000));

		if (round == 50)
			__atomic_add_fetch(&workers_ready, 1, __ATOMIC_RELEASE);
		if (uses_loader)
			dlclose(dlopen(arguments[0], RTLD_NOW));
		else
			change_some_code();
		free(memory);
	}
}

static void *worker(void *is_loader)
{
	uses_loader = is_loader;
	use_small_signal_stack();
	descend(0);
	return NULL;
}

static void on_storm(void *context)
{
#ifdef SIGNALS_COME_LATE /* The context's frames may be gone, so start from here. */
	context = NULL;
#endif
	(uses_loader ? on_interruption_in_loader : on_interruption)(context);
}

static void storm(void)
{
	enum { THREADS = 3, ROUNDS = 600 };
	pthread_t threads[THREADS];

	handle(SIGUSR1, on_storm);
	at_the_bottom = work;
	for (int i = 0; i < THREADS; i++)
		EXPECT(!pthread_create(&threads[i], NULL, worker, i ? NULL : threads));
	while (__atomic_load_n(&workers_ready, __ATOMIC_ACQUIRE) < THREADS)
		usleep(100);
	while (__atomic_load_n(&walks, __ATOMIC_RELAXED) < THREADS * ROUNDS) {
		for (int i = 0; i < THREADS; i++)
			pthread_kill(threads[i], SIGUSR1);
		usleep(20);
	}
	_exit(0);
}

static void add_with_steps(char *start, const struct jitreg_step *steps, size_t count)
{
	struct jitreg_code code = {.start = start, .size = SLOT_SIZE, .name = "odd"};

	code.unwind = JITREG_UNWIND_STEPS;
	code.steps = steps;
	code.step_count = count;
	check(jitreg_add(&code));
}

static const struct jitreg_step chained[] = {
	{0, JITREG_STEP_CFA, FP_NUMBER, 16},
	{0, JITREG_STEP_SAVED, FP_NUMBER, -16},
	{0, JITREG_STEP_SAVED, RETURN_NUMBER, -8},
};

static int end_of_walk(const void *pc, const void *sp, const void *fp)
{
	static ucontext_t context;
	struct jitreg_frame frame;
	struct jitreg_walk walk;

	PC(&context) = (intptr_t)pc;
	SP(&context) = (intptr_t)sp;
	FP(&context) = (intptr_t)fp;
	summarize(&context);
	for (jitreg_walk_begin(&walk, &context); jitreg_walk_next(&walk, &frame);)
		continue;
	return jitreg_walk_ended(&walk);
}

static void reasons(void)
{
	const struct jitreg_step endless[] = {{0, JITREG_STEP_CFA, SP_NUMBER, 16},
					      {0, JITREG_STEP_MOVED, RETURN_NUMBER, FP_NUMBER}};
	const struct jitreg_step in_vector[] = {{0, JITREG_STEP_MOVED, RETURN_NUMBER, 70}};
	char *pc = slot(DEPTH) + 8;
	void **stack = (void **)map_stack(PAGE);

	add_with_steps(slot(DEPTH), chained, COUNT(chained));
	EXPECT(end_of_walk(pc, stack, stack) == JITREG_WALK_OUTERMOST);
	stack[1] = stack;
	EXPECT(end_of_walk(pc, stack, stack) == JITREG_WALK_UNKNOWN_CODE);
	stack[1] = stack[5] = pc;
	EXPECT(end_of_walk(pc, stack, stack) == JITREG_WALK_UNREADABLE);
	EXPECT(end_of_walk(pc, stack, (char *)stack + PAGE - 12) == JITREG_WALK_UNREADABLE);
	stack[0] = &stack[0];
	EXPECT(end_of_walk(pc, stack, stack) == JITREG_WALK_LOOP);
	stack[0] = &stack[4];
	stack[4] = &stack[0];
	EXPECT(end_of_walk(pc, stack, stack) == JITREG_WALK_LOOP);
	add_with_steps(slot(DEPTH), endless, COUNT(endless));
	EXPECT(end_of_walk(pc, stack, pc) == JITREG_WALK_UNREADABLE);
	add_with_steps(slot(DEPTH), in_vector, COUNT(in_vector));
	EXPECT(end_of_walk(pc, stack, pc) == JITREG_WALK_LOST_REGISTER);
}

/* In a program that is not position-independent, a function's address is its entry in the PLT. */
static void in_plt(void)
{
	ucontext_t context = {0};
	void *stack[2] = {(char *)functions[0] + AT_ADD};
	void *pcs[2];

	PC(&context) = (intptr_t)getppid;
	SP(&context) = (intptr_t)stack;
#if defined(__aarch64__)
	context.uc_mcontext.regs[30] = (uintptr_t)stack[0];
#elif defined(__riscv)
	context.uc_mcontext.__gregs[REG_RA] = (uintptr_t)stack[0];
#endif
	EXPECT((uintptr_t)getppid < UINT32_MAX);
	EXPECT(jitreg_backtrace(pcs, 2, &context) == 2 && pcs[1] == stack[0]);
}

static void *real_pcs[MOST_FRAMES];
static int real_count;

static void on_signal_note_pcs(void *context)
{
	(void)context;
	real_count = jitreg_backtrace(real_pcs, MOST_FRAMES, NULL);
}

static void note_pcs(void)
{
	handle(SIGUSR1, on_signal_note_pcs);
	raise(SIGUSR1);
}

static void *random_word(char *stack)
{
	switch (random_below(8)) {
	case 0:
		return (void *)((uint64_t)random_below(UINT32_MAX) << random_below(33));
	case 1:
		return stack - 64 + random_below(PAGE + 128);
	case 2:
		return slot(DEPTH) + 8;
	case 3:
		return (char *)qsort + random_below(100000);
	default:
		return real_pcs[random_below(real_count)];
	}
}

static void random_stacks(void)
{
	char *stack = map_stack(PAGE);
	unsigned ends = 0;

	run_below_jit(note_pcs);
	add_with_steps(slot(DEPTH), chained, COUNT(chained));
	for (size_t i = 0; i < PAGE / sizeof(void *); i++)
		((void **)stack)[i] = random_word(stack);
	for (int i = 0; i < 10000; i++)
		ends |= 1U << end_of_walk(random_word(stack), stack + PAGE - 8 * random_below(999),
					  random_word(stack));
	EXPECT(ends >> JITREG_WALK_UNREADABLE & ends >> JITREG_WALK_UNKNOWN_CODE & 1);
}

static const struct scenario scenarios[] = {
	SCENARIO(storm),
	SCENARIO(reasons),
	SCENARIO(in_plt),
	SCENARIO(random_stacks),
#if defined(__x86_64__)
	SCENARIO(signal_at_every_instruction),
	SCENARIO(frame_pointer_code),
#endif
};

MAIN(scenarios)
