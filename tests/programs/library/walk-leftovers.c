/* What a walk must not leave behind, and stacks that are not the thread's own. */
#include "resident.h"
#include "walks.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <ucontext.h>

enum { STACK_SIZE = 1 << 20 };

static char *pool;
static ucontext_t thread_context, fiber_context;

static void walk_on_fiber(void)
{
	EXPECT(summarize(NULL).count >= 2);
	swapcontext(&fiber_context, &thread_context);
}

static void *outlive_the_fiber(void *unused)
{
	EXPECT(!getcontext(&fiber_context));
	fiber_context.uc_stack = (stack_t){.ss_sp = pool, .ss_size = STACK_SIZE};
	makecontext(&fiber_context, walk_on_fiber, 0);
	swapcontext(&thread_context, &fiber_context);
	EXPECT(summarize(&fiber_context).end == JITREG_WALK_OUTERMOST);
	EXPECT(!munmap(pool, STACK_SIZE));
	EXPECT(summarize(&fiber_context).end == JITREG_WALK_UNREADABLE);
	return unused;
}

/* A thread's stack and a fiber's come from one pool, with no guard page between them. */
static void stack_beside_the_threads(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pool = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	pthread_attr_init(&attributes);
	EXPECT(!pthread_attr_setstack(&attributes, pool + STACK_SIZE, STACK_SIZE));
	EXPECT(!pthread_create(&thread, &attributes, outlive_the_fiber, NULL));
	pthread_join(thread, NULL);
}

static void *take_the_pool_and_give_it_back(void *unused)
{
	for (;;) {
		EXPECT(!mprotect(pool, STACK_SIZE, PROT_NONE));
		EXPECT(!mprotect(pool, STACK_SIZE, PROT_READ | PROT_WRITE));
	}
	return unused;
}

static void stack_that_goes_during_the_walk(void)
{
	enum { ROUNDS = 50000 };
	struct jitreg_walk walk;
	pthread_t thread;
	uintptr_t word;
	void *pcs[8];

	pool = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	EXPECT(!getcontext(&fiber_context));
	fiber_context.uc_stack = (stack_t){.ss_sp = pool, .ss_size = STACK_SIZE};
	makecontext(&fiber_context, walk_on_fiber, 0);
	swapcontext(&thread_context, &fiber_context);
	EXPECT(!pthread_create(&thread, NULL, take_the_pool_and_give_it_back, NULL));
	for (int round = 0, whole = 0, cut = 0; round < ROUNDS || !whole || !cut; round++) {
		++*(jitreg_backtrace(pcs, 8, &fiber_context) > 1 ? &whole : &cut);
		jitreg_walk_begin(&walk, &fiber_context);
		while (jitreg_walk_next(&walk, &(struct jitreg_frame){0}))
			jitreg_walk_read(&walk, (uintptr_t)pool + STACK_SIZE - sizeof word, &word);
	}
}

enum { LEVELS = 40 };

static size_t growth;

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void recurse(int level)
{
	char room[1 + level % 7 * growth];

	__asm__ volatile("" : : "r"(room));
	if (level < LEVELS)
		recurse(level + 1);
	else
		EXPECT(summarize(NULL).count > LEVELS);
	KEEP_FRAME();
}

static void recurse_with_every_growth(void)
{
	for (growth = 0; growth < 900; growth += 8)
		recurse(0);
}

/* Their slots fall on every side of the edges of pages, and of what the kernel has copied. */
static void frames_of_every_size_on_a_fiber(void)
{
	EXPECT(!getcontext(&fiber_context));
	fiber_context.uc_stack = (stack_t){.ss_sp = map_code(STACK_SIZE), .ss_size = STACK_SIZE};
	fiber_context.uc_link = &thread_context;
	makecontext(&fiber_context, recurse_with_every_growth, 0);
	swapcontext(&thread_context, &fiber_context);
}

static sigjmp_buf way_out;
static sem_t has_jumped;
static char *const churned = (char *)0x2000000000;

static void jump_out(void *context)
{
	(void)context;
	siglongjmp(way_out, 1);
}

/* The look-up faults while it copies a name, so the jump starts in the middle of it. */
static NOINLINE void look_up_and_fault(size_t depth)
{
	volatile char room[depth + 1];
	struct jitreg_call call;

	room[0] = 0;
	jitreg_lookup(churned, &call, 1, (char *)16, 16 + room[0]);
	EXPECT(false);
}

/* More often than there are slots for readers. It then sleeps with its last frames untouched. */
static void *time_out_often(void *unused)
{
	for (volatile size_t i = 0; i < 300; i++)
		if (!sigsetjmp(way_out, 1))
			look_up_and_fault(20000 + 16 * i);
	sem_post(&has_jumped);
	for (;;)
		pause();
	return unused;
}

static void add_many(int count)
{
	for (int i = 0; i < count; i++)
		check(jitreg_add(&(struct jitreg_code){
			.start = churned + 1024 * i, .size = 100, .name = "short-lived"}));
}

static void jumps(void)
{
	enum { FUNCTIONS = 2000, ROUNDS = 100 };
	pthread_t thread;
	long before = 0;

	add_many(1);
	handle(SIGSEGV, jump_out);
	sem_init(&has_jumped, 0, 0);
	EXPECT(!pthread_create(&thread, NULL, time_out_often, NULL));
	sem_wait(&has_jumped);
	for (int round = 0; round < ROUNDS; round++) {
		add_many(FUNCTIONS);
		check(jitreg_remove_range(churned, 1024 * FUNCTIONS));
		before = round == 2 ? resident_kib() : before;
	}
	EXPECT(resident_kib() - before < 2048);
}

#ifdef __x86_64__

static void expect_gap(void)
{
	EXPECT(summarize(NULL).end == JITREG_WALK_NO_RULE);
	jitreg_print_backtrace(1, NULL);
	_exit(0);
}

static void gap(void)
{
	/* mov rsp, rdi; call rsi; ud2 */
	static const unsigned char code[] = {0x48, 0x89, 0xfc, 0xff, 0xd6, 0x0f, 0x0b};
	char *place = memcpy(map_code(PAGE), code, sizeof code);

	check(jitreg_add(&(struct jitreg_code){.start = place,
					       .size = sizeof code,
					       .name = "leap",
					       .unwind = JITREG_UNWIND_INFER}));
	((void (*)(void *, void (*)(void)))place)(map_stack(PAGE) + PAGE, expect_gap);
}

/* The CFA is 8 above the word at the stack pointer: DW_OP_reg7, DW_OP_deref, DW_OP_plus_uconst 8.
 */
void call_on_stack(void (*function)(void), void *top);
__asm__(".text\n"
	"call_on_stack:\n"
	".cfi_startproc\n"
	"	mov %rsp, %rax\n"
	"	lea -16(%rsi), %rsp\n"
	"	mov %rax, (%rsp)\n"
	".cfi_escape 0x0f, 4, 0x57, 0x06, 0x23, 8\n"
	"	call *%rdi\n"
	"	pop %rsp\n"
	".cfi_def_cfa %rsp, 8\n"
	"	ret\n"
	".cfi_endproc");

static void switch_stacks(void)
{
	call_on_stack(expect_whole_stack, map_stack(PAGE) + PAGE);
	KEEP_FRAME();
}

static void register_as_operand(void)
{
	run_below_jit(switch_stacks);
}

#endif

static void report(void)
{
	jitreg_print_backtrace(1, NULL);
	KEEP_FRAME();
}

static const struct scenario scenarios[] = {
	SCENARIO(stack_beside_the_threads),
	SCENARIO(stack_that_goes_during_the_walk),
	SCENARIO(frames_of_every_size_on_a_fiber),
	SCENARIO(jumps),
	SCENARIO(report),
#ifdef __x86_64__
	SCENARIO(gap),
	SCENARIO(register_as_operand),
#endif
};

MAIN(scenarios)
