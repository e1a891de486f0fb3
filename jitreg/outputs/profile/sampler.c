#include "jitreg/outputs/profile/sampler.h"

#include "jitreg/base/host.h"
#include "jitreg/base/lock.h"
#include "jitreg/outputs/profile/timers.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* The kernel looks at CPU timers once in each of its own ticks, which are this long at most. */
#define KERNEL_TICK (10 * MILLISECOND)

/* The pause between looks for new threads is short after one has come, and then grows. */
#define SHORTEST_PAUSE MILLISECOND
#define LONGEST_PAUSE (20 * MILLISECOND)
#define PAUSE_FOR_EACH_THREAD (MILLISECOND / 4)

static struct {
	/* Atomic, since a handler of the last run may still be under way when the next starts. */
	const struct sampler_hooks *_Atomic hooks;
	_Atomic uint64_t interval;
	struct timers timers;
	struct sigaction old_action;
	pthread_t thread;
	sem_t stop;
	bool *has_stopped_itself; /* On the thread's stack: a new sampler may follow at once. */
	pid_t pid;		  /* 0 while it is off. */
	clockid_t own_clock;
	uint64_t time_before; /* The process's CPU time at the start. */
	uint64_t ticks;
} sampler;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* The ticks of a long time with the signal blocked were not spent where it is unblocked. */
static bool has_been_blocked(uint32_t ticks, const ucontext_t *context)
{
	return (ticks - 1) * sampler.interval > KERNEL_TICK && host_has_set_signal_mask(context);
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
	int saved = errno;
	uint32_t thread = timers_thread_of(info);
	uint32_t ticks = 1 + (uint32_t)info->si_overrun;

	(void)signal;
	if (thread && !has_been_blocked(ticks, context) &&
	    sampler.hooks->sample(thread, ticks, context))
		__atomic_add_fetch(&sampler.ticks, ticks, __ATOMIC_RELAXED);
	errno = saved;
}

static bool has_our_handler(void)
{
	struct sigaction action;

	return !sigaction(sampler.timers.signal, NULL, &action) &&
	       action.sa_sigaction == take_sample;
}

static int choose_signal(struct problem *problem)
{
	static const int signals[] = {SIGURG, SIGPROF};
	struct sigaction *old = &sampler.old_action;

	for (size_t i = 0; i < COUNT_OF(signals); i++)
		if (!sigaction(signals[i], NULL, old) &&
		    (old->sa_handler == SIG_DFL || old->sa_handler == SIG_IGN))
			return signals[i];
	return refuse(problem, EBUSY, "it needs SIGURG or SIGPROF, but the program handles both");
}

static void install_handler(void)
{
	struct sigaction action = {.sa_sigaction = take_sample,
				   .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

	sigfillset(&action.sa_mask);
	sigaction(sampler.timers.signal, &action, NULL);
}

static void remove_handler(void)
{
	if (!has_our_handler())
		return;
	/* Ignoring a signal drops those that are pending. */
	sigaction(sampler.timers.signal, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
	sigaction(sampler.timers.signal, &sampler.old_action, NULL);
}

/* Some runtimes reset every signal when they start. */
static int keep_handler(struct problem *problem)
{
	struct sigaction action;

	sigaction(sampler.timers.signal, NULL, &action);
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		install_handler();
	else if (action.sa_sigaction != take_sample)
		return refuse(problem, EBUSY, "the program has put in its own handler for %s",
			      sampler.timers.signal == SIGURG ? "SIGURG" : "SIGPROF");
	return 0;
}

/* After the first thread's pthread_exit(), ours must not keep the process alive. */
static bool is_last_thread(void)
{
	char first;

	return timers_count(&sampler.timers) == 1 && readlink("/proc/self/exe", &first, 1) < 0 &&
	       errno == ENOENT;
}

static uint64_t next_pause(uint64_t pause, bool has_new_threads)
{
	return max_u64(has_new_threads ? SHORTEST_PAUSE : min_u64(pause * 5 / 4, LONGEST_PAUSE),
		       timers_count(&sampler.timers) * PAUSE_FOR_EACH_THREAD);
}

/* Returns the next pause. */
static uint64_t look_around(uint64_t pause, bool is_thorough)
{
	if (!is_thorough && pause >= LONGEST_PAUSE && timers_seem_complete(&sampler.timers))
		return pause;

	struct problem problem;
	int result = keep_handler(&problem)
			     ?: timers_update(&sampler.timers, (int)syscall(SYS_gettid), &problem);

	if (result < 0 || (is_thorough && is_last_thread())) {
		sampler.hooks->end(result < 0 ? &problem : NULL);
		return pause;
	}
	if (is_thorough)
		sampler.hooks->check();
	return next_pause(pause, result);
}

static bool is_stopped_within(uint64_t pause)
{
	uint64_t end = read_clock(CLOCK_REALTIME) + pause;

	return !sem_timedwait(&sampler.stop,
			      &(struct timespec){(time_t)(end / SECOND), (long)(end % SECOND)});
}

static void *watch(void *unused)
{
	enum { ROUNDS_BETWEEN_CHECKS = 8 };
	uint64_t pause = SHORTEST_PAUSE;
	bool has_stopped = false;

	sampler.has_stopped_itself = &has_stopped;
	pthread_setname_np(pthread_self(), "jitreg-profile");
	for (unsigned round = 1; !has_stopped && !is_stopped_within(pause);) {
		if (!registry_try_lock()) {
			pause = SHORTEST_PAUSE;
			continue;
		}
		pause = look_around(pause, round++ % ROUNDS_BETWEEN_CHECKS == 0);
		registry_unlock();
	}
	return unused;
}

static int start_thread(struct problem *problem)
{
	sigset_t all, old;

	sem_init(&sampler.stop, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);

	int error = pthread_create(&sampler.thread, NULL, watch, NULL);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (!error)
		pthread_getcpuclockid(sampler.thread, &sampler.own_clock);
	return error ? refuse(problem, error, "cannot start a thread: %s", strerror(error)) : 0;
}

int sampler_start(uint64_t interval, const struct sampler_hooks *hooks, struct problem *problem)
{
	int signal = choose_signal(problem);
	int result = signal < 0 ? signal : timers_init(&sampler.timers, signal, interval, problem);

	if (result)
		return result;
	sampler.hooks = hooks;
	sampler.interval = interval;
	__atomic_store_n(&sampler.ticks, 0, __ATOMIC_RELAXED);
	sampler.time_before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
	install_handler();
	result = timers_update(&sampler.timers, 0, problem);
	if (!result)
		result = refuse(problem, errno, "cannot create a timer: %s", strerror(errno));
	if (result > 0)
		result = start_thread(problem);
	if (result) {
		timers_delete(&sampler.timers);
		remove_handler();
		timers_deinit(&sampler.timers);
	}
	sampler.pid = result ? 0 : getpid();
	return result;
}

bool sampler_is_on(void)
{
	return sampler.pid;
}

uint64_t sampler_lost_ticks(void)
{
	uint64_t interval = sampler.interval;
	uint64_t spent = read_clock(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t known = sampler.time_before + read_clock(sampler.own_clock) +
			 __atomic_load_n(&sampler.ticks, __ATOMIC_RELAXED) * interval;

	return spent > known + 2 * (KERNEL_TICK + interval) ? (spent - known) / interval : 0;
}

static void end_thread(void)
{
	int state;

	if (pthread_equal(sampler.thread, pthread_self())) {
		*sampler.has_stopped_itself = true;
		pthread_detach(sampler.thread);
		return;
	}
	sem_post(&sampler.stop);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_join(sampler.thread, NULL);
	pthread_setcancelstate(state, NULL);
}

void sampler_stop(void)
{
	if (!sampler.pid)
		return;
	if (sampler.pid == getpid()) {
		timers_delete(&sampler.timers);
		end_thread();
	}
	remove_handler();
	timers_deinit(&sampler.timers);
	sampler.pid = 0;
}
