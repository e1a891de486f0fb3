#include "jitreg/outputs/child.h"

#include "jitreg/base/lock.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/outputs/thread.h"

/* A child runs on if it has used this much CPU time, or else has lived this long. */
#define RUNNING_CPU_TIME (10 * MILLISECOND)
#define RUNNING_AGE SECOND
#define PAUSE (4 * MILLISECOND)

static uint64_t fork_time;
static uint64_t watch(void);
static struct output_thread watcher = {.name = "jitreg-fork", .work = watch};

static uint64_t watch(void)
{
	uint64_t used = read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);

	if (used >= RUNNING_CPU_TIME || read_clock(CLOCK_MONOTONIC) - fork_time >= RUNNING_AGE)
		child_restart_outputs();
	return PAUSE;
}

static void disown_files(void)
{
	for (unsigned set = outputs.pid ? outputs.with_files : 0; set; set &= set - 1)
		outputs.on[__builtin_ctz(set)]->disown();
	outputs.pid = 0;
}

static OUT_OF_LINE void restart(void)
{
	static struct problem problem; /* An add has little stack. */

	disown_files();
	output_thread_stop(&watcher);
	outputs.is_restarting = true;
	for (unsigned set = outputs.with_files; set; set &= set - 1) {
		const struct output *output = outputs.on[__builtin_ctz(set)];

		output_stop(output);
		if (output_start(output, &problem))
			output_say_it_is_off(output, &problem);
	}
	outputs.is_restarting = false;
}

/* It asks for the id each time: _Fork() runs no handlers, and the program's may run before ours. */
void child_restart_outputs(void)
{
	if (outputs.with_files && outputs.pid != getpid())
		restart();
}

static OUT_OF_LINE bool is_in_signal_handler(void)
{
	enum { FRAMES = 32 };
	struct jitreg_walk walk;
	struct jitreg_frame frame;

	jitreg_walk_begin(&walk, NULL);
	for (int i = 0; i < FRAMES && jitreg_walk_next(&walk, &frame); i++)
		if (frame.type == JITREG_FRAME_SIGNAL)
			return true;
	return false;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern void __tsan_init(void) __attribute__((weak));

/* A signal handler may have interrupted malloc(), which a new thread needs. ThreadSanitizer ends a
 * child that starts one. */
static void after_fork(void)
{
	int saved = errno;

	if (outputs.with_files && outputs.pid != getpid()) {
		disown_files();
		fork_time = read_clock(CLOCK_MONOTONIC);
		watcher.pid = 0;
		if (!__tsan_init && !is_in_signal_handler() && registry_try_lock()) {
			output_thread_start(&watcher);
			registry_unlock();
		}
	}
	errno = saved;
}

/* Not at load time: this handler must run after that of the program's allocator. */
void child_watch_forks(void)
{
	static bool is_watching;

	if (!is_watching)
		is_watching = !pthread_atfork(NULL, NULL, after_fork);
}
