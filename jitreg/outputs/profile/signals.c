/* Samples from a timer on each thread's CPU time, for where there are no perf events. Such a timer
 * never interrupts a system call, and neither a forked child nor an executed program inherits it.
 *
 * The signal is SIGURG, which does no harm if it comes when the handler is gone. The kernel puts
 * some kilobytes on the stack for it, so only threads with a large alternate stack are sampled.
 * A thread can only see or set its own, so those are the threads that call the library. */
#include "jitreg/outputs/profile/source.h"
#include "jitreg/outputs/profile/writer.h"
#include "jitreg/outputs/thread.h"

#include <sys/mman.h>

/* The kernel looks at CPU timers once in each of its own ticks, which are this long at most. */
#define KERNEL_TICK (10 * MILLISECOND)
#define PAUSE (20 * MILLISECOND)

/* A signal's value is this and the thread's id. */
#define OUR_MARK (UINT64_C(0x6a697472) << 32)

/* The program's own handlers come to run on a stack of ours too, so it is generous. */
enum { SMALLEST_STACK = 32 << 10, OUR_STACK = 256 << 10, GUARD = 64 << 10 };
enum { NO_TIMER = -1 };

struct thread {
	int id, timer;
	unsigned armed_at; /* A value of timers.disarmings. */
	char *stack;	   /* Ours, or NULL. It stays until the thread has ended. */
};

/* The C libraries do not agree on a name for the thread's field. */
struct kernel_sigevent {
	uint64_t value;
	int signal, notify, thread;
	int padding[11];
};

static struct {
	struct writer threads;
	struct sigaction old_action;
	_Atomic uint64_t interval; /* A handler of the last run may still be under way. */
	_Atomic unsigned disarmings;
	bool is_inherited;
	int forking_thread; /* In a forked child: its id, if it can be sampled. */
} timers;

static bool is_large(const stack_t *stack)
{
	return !(stack->ss_flags & SS_DISABLE) && stack->ss_size >= SMALLEST_STACK;
}

static void set_timer(int timer, uint64_t interval)
{
	struct itimerspec times = {timespec_of(interval), timespec_of(interval)};

	syscall(SYS_timer_settime, timer, 0, &times, NULL);
}

/* The ticks of a long time with the signal blocked were not spent where it is unblocked. */
static bool has_been_blocked(uint32_t ticks, const ucontext_t *context)
{
	return (ticks - 1) * timers.interval > KERNEL_TICK && host_has_set_signal_mask(context);
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
	uint64_t thread = (uintptr_t)info->si_value.sival_ptr ^ OUR_MARK;
	uint32_t ticks = 1 + (uint32_t)info->si_overrun;
	int saved = errno;

	(void)signal;
	if (info->si_code != SI_TIMER || thread > UINT32_MAX)
		return;
	if (!is_large(&((const ucontext_t *)context)->uc_stack)) {
		/* The thread has changed its alternate stack since we last saw it. */
		set_timer(info->si_timerid, 0);
		timers.disarmings++;
	} else if (!has_been_blocked(ticks, context)) {
		profile_write_sample((uint32_t)thread, ticks, context);
	}
	errno = saved;
}

static struct thread *find_or_add(int id)
{
	struct thread *all = WRITER_ITEMS(&timers.threads, struct thread);

	for (size_t i = 0; i < WRITER_COUNT(&timers.threads, struct thread); i++)
		if (all[i].id == id)
			return &all[i];

	struct thread *added = writer_extend(&timers.threads, sizeof *added);

	if (added)
		*added = (struct thread){.id = id, .timer = NO_TIMER};
	return added;
}

static void arm(struct thread *thread)
{
	struct kernel_sigevent event = {
		OUR_MARK | (uint32_t)thread->id, SIGURG, SIGEV_THREAD_ID, thread->id, {0}};

	if (thread->timer != NO_TIMER && thread->armed_at == timers.disarmings)
		return;
	if (thread->timer == NO_TIMER &&
	    syscall(SYS_timer_create, cpu_clock_of(thread->id), &event, &thread->timer))
		return;
	thread->armed_at = timers.disarmings;
	set_timer(thread->timer, timers.interval);
}

static void delete_timer(struct thread *thread)
{
	if (thread->timer != NO_TIMER)
		syscall(SYS_timer_delete, thread->timer);
	thread->timer = NO_TIMER;
}

static bool give_stack(struct thread *thread)
{
	char *pages = thread->stack
			      ?: mmap(NULL, GUARD + OUR_STACK, PROT_NONE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

	if (pages == MAP_FAILED)
		return false;
	thread->stack = pages;
	return !mprotect(pages + GUARD, OUR_STACK, PROT_READ | PROT_WRITE) &&
	       !sigaltstack(&(stack_t){.ss_sp = pages + GUARD, .ss_size = OUR_STACK}, NULL);
}

static void meet_caller(void)
{
	struct thread *thread = timers.is_inherited ? NULL : find_or_add(own_thread_id());
	stack_t stack;

	if (!thread || sigaltstack(NULL, &stack))
		return;
	if (stack.ss_flags & SS_DISABLE ? give_stack(thread) : is_large(&stack))
		arm(thread);
	else
		delete_timer(thread);
}

static void forget_ended_threads(void)
{
	struct thread *all = WRITER_ITEMS(&timers.threads, struct thread);

	for (size_t i = WRITER_COUNT(&timers.threads, struct thread); i--;) {
		if (!syscall(SYS_tgkill, getpid(), all[i].id, 0) || errno != ESRCH)
			continue;
		delete_timer(&all[i]);
		if (all[i].stack)
			munmap(all[i].stack, GUARD + OUR_STACK);
		timers.threads.size -= sizeof *all;
		all[i] = all[WRITER_COUNT(&timers.threads, struct thread)];
	}
}

/* The kernel may park a timer for good once its signal has been ignored. */
static void renew_timers(void)
{
	struct thread *all = WRITER_ITEMS(&timers.threads, struct thread);

	for (size_t i = 0; i < WRITER_COUNT(&timers.threads, struct thread); i++) {
		if (all[i].timer == NO_TIMER || all[i].armed_at != timers.disarmings)
			continue;
		delete_timer(&all[i]);
		arm(&all[i]);
	}
}

/* Also for later, since some runtimes reset every signal when they start. */
static int install_handler(struct problem *problem)
{
	struct sigaction found, ours = {.sa_sigaction = take_sample,
					.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

	sigaction(SIGURG, NULL, &found);
	if (found.sa_sigaction == take_sample && found.sa_flags & SA_ONSTACK)
		return 0;
	if (found.sa_handler != SIG_DFL && found.sa_handler != SIG_IGN &&
	    found.sa_sigaction != take_sample)
		return refuse(problem, EBUSY,
			      "without perf events it needs SIGURG, which the program handles");
	sigfillset(&ours.sa_mask);
	sigaction(SIGURG, &ours, found.sa_sigaction == take_sample ? NULL : &timers.old_action);
	renew_timers();
	return 0;
}

static void remove_handler(void)
{
	struct sigaction found;

	/* The old action was to ignore the signal, so setting it drops those that are pending. */
	if (!sigaction(SIGURG, NULL, &found) && found.sa_sigaction == take_sample)
		sigaction(SIGURG, &timers.old_action, NULL);
}

static int64_t tend(const struct thread_folder *folder, bool is_thorough, struct problem *problem)
{
	(void)folder;
	if (is_thorough)
		forget_ended_threads();
	return install_handler(problem) ?: (int64_t)PAUSE;
}

static int start(uint64_t interval, struct problem *problem)
{
	int result = install_handler(problem);

	if (result)
		return result;
	timers.interval = interval;
	meet_caller();

	struct thread *forker = timers.forking_thread ? find_or_add(timers.forking_thread) : NULL;

	if (forker)
		arm(forker);
	timers.forking_thread = 0;
	return 0;
}

static void disown(void)
{
	stack_t stack;

	timers.is_inherited = true;
	timers.forking_thread = !sigaltstack(NULL, &stack) && is_large(&stack) ? gettid() : 0;
}

static void stop(void)
{
	if (timers.is_inherited)
		timers.threads.size = 0;
	timers.is_inherited = false;
	for (size_t i = 0; i < WRITER_COUNT(&timers.threads, struct thread); i++)
		delete_timer(&WRITER_ITEMS(&timers.threads, struct thread)[i]);
	forget_ended_threads();
	remove_handler();
}

const struct sample_source signal_source = {
	.id = PROFILE_SOURCE_SIGNALS,
	.start = start,
	.begin_change = meet_caller,
	.tend = tend,
	.disown = disown,
	.stop = stop,
};
