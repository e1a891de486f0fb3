#include "tools/target/pause.h"

#include "dwarfgen/base/clock.h"
#include "runtimes/support/intern.h"
#include "tools/target/procfs.h"
#include "tools/target/system-calls.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>

/* In nanoseconds. One that is asleep in the kernel, as on a dead file server, may never stop. One
 * that only waits for a processor will. */
enum { POLL_INTERVAL = 20000, SLEEPER_PATIENCE = 20000000, RUNNER_PATIENCE = 2000000000 };

struct tracer {
	struct pause *pause;
	pid_t pid;
	bool is_in_container, all_still;
	struct intern_table seen; /* The id of each thread, with the one that it knows itself by. */
	uint64_t began;
	pthread_t thread;
	sem_t paused, released;
	sigset_t old_mask;
};

struct seen_thread {
	pid_t own_id;
	bool was_asked;
};

static char state_of(pid_t id)
{
	char *fields = proc_stat_fields(id);
	char state = (char)(fields ? *fields : 'X');

	free(fields);
	return state;
}

static struct seen_thread *see(struct tracer *tracer, pid_t id)
{
	struct seen_thread *seen = intern_value_of(&tracer->seen, &id, sizeof id);

	if (!seen->own_id)
		seen->own_id = tracer->is_in_container ? proc_status_id(id, "NSpid:") : id;
	return seen;
}

static void ask_to_stop(struct tracer *tracer, pid_t id, pid_t own_id)
{
	struct pause *pause = tracer->pause;

	if (!tracer->began)
		tracer->began = read_clock(CLOCK_MONOTONIC);
	if (ptrace(PTRACE_SEIZE, id, NULL, NULL) == 0) {
		ptrace(PTRACE_INTERRUPT, id, NULL, NULL);
		ARRAY_PUSH(&pause->threads.list,
			   (struct target_thread){.id = id, .own_id = own_id});
		return;
	}

	int error = errno;
	char state = state_of(id);

	if (state == 'Z' || state == 'X')
		return;
	pause->error = error;
	pause->other_tracer = proc_status_id(id, "TracerPid:");
	tracer->all_still &= state == 't' || state == 'T';
}

enum progress { ON_ITS_WAY, STOPPED, ENDED };

/* WNOWAIT leaves a signal with the thread that was about to get it, so that it arrives even if the
 * command is killed. */
static enum progress poll_thread(struct target_thread *thread)
{
	siginfo_t event = {0};

	if (waitid(P_PID, thread->id, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
		return ENDED;
	if (!event.si_pid)
		return ON_ITS_WAY;
	if (event.si_code != CLD_TRAPPED)
		return ENDED;
	thread->signal = event.si_status >> 8 ? 0 : event.si_status;
	thread_read_registers(thread);
	if (thread->has_registers && event.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP))
		restart_interrupted_call(thread, false);
	return thread->has_registers || thread->is_32_bit ? STOPPED : ENDED;
}

/* Waits for the threads from first on, and drops those that have ended. */
static void await_stops(struct target_threads *threads, size_t first)
{
	uint64_t began = read_clock(CLOCK_MONOTONIC);

	for (bool waits = true; waits;) {
		uint64_t waited = read_clock(CLOCK_MONOTONIC) - began;
		size_t kept = first;

		waits = false;
		for (size_t i = first; i < threads->list.count; i++) {
			struct target_thread *thread = &threads->list.items[i];
			enum progress progress = thread->has_registers || thread->is_32_bit
							 ? STOPPED
							 : poll_thread(thread);

			if (progress != ENDED)
				threads->list.items[kept++] = *thread;
			if (progress == ON_ITS_WAY && !waits && waited < RUNNER_PATIENCE)
				waits = waited < SLEEPER_PATIENCE || state_of(thread->id) != 'D';
		}
		threads->list.count = kept;
		if (waits)
			nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL}, NULL);
	}
}

/* Returns whether it has met a thread that it had not met before. */
static bool stop_threads(struct tracer *tracer, DIR *list)
{
	struct target_threads *threads = &tracer->pause->threads;
	size_t first = threads->list.count;

	rewinddir(list);
	for (pid_t id; (id = proc_next_thread(list));) {
		struct seen_thread *seen = see(tracer, id);

		if (!seen->was_asked)
			ask_to_stop(tracer, id, seen->own_id);
		seen->was_asked = true;
	}

	bool has_met = threads->list.count > first;

	await_stops(threads, first);
	return has_met;
}

static void *trace(void *argument)
{
	struct tracer *tracer = argument;
	const struct target_threads *threads = &tracer->pause->threads;
	DIR *list = proc_open_threads(tracer->pid);

	tracer->all_still = list;
	tracer->is_in_container = proc_status_id(tracer->pid, "NSpid:") != tracer->pid;
	for (pid_t id; (id = proc_next_thread(list));)
		see(tracer, id);
	/* A thread may start another before its own turn comes. */
	while (list && stop_threads(tracer, list))
		continue;
	sem_post(&tracer->paused);
	while (sem_wait(&tracer->released) != 0)
		continue;
	for (size_t i = 0; i < threads->list.count; i++)
		ptrace(PTRACE_DETACH, threads->list.items[i].id, NULL,
		       (void *)(long)threads->list.items[i].signal);
	tracer->pause->nanoseconds =
		tracer->began ? read_clock(CLOCK_MONOTONIC) - tracer->began : 0;
	if (list)
		closedir(list);
	return NULL;
}

bool pause_begin(struct pause *pause, pid_t pid)
{
	struct tracer *tracer = allocate(1, sizeof *tracer);
	sigset_t job_control;

	*pause = (struct pause){.tracer = tracer};
	*tracer = (struct tracer){pause, pid, .seen.value_size = sizeof(struct seen_thread)};
	sem_init(&tracer->paused, 0, 0);
	sem_init(&tracer->released, 0, 0);
	/* Ctrl-Z would stop the command with the process in its hands. */
	sigemptyset(&job_control);
	sigaddset(&job_control, SIGTSTP);
	sigaddset(&job_control, SIGTTIN);
	sigaddset(&job_control, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &job_control, &tracer->old_mask);
	if (pthread_create(&tracer->thread, NULL, trace, tracer) != 0)
		out_of_memory();
	while (sem_wait(&tracer->paused) != 0)
		continue;
	return tracer->all_still;
}

void pause_release(struct pause *pause)
{
	struct tracer *tracer = pause->tracer;

	if (!tracer)
		return;
	sem_post(&tracer->released);
	pthread_join(tracer->thread, NULL);
	pthread_sigmask(SIG_SETMASK, &tracer->old_mask, NULL);
	sem_destroy(&tracer->paused);
	sem_destroy(&tracer->released);
	intern_deinit(&tracer->seen);
	free(tracer);
	pause->tracer = NULL;
}

void pause_end(struct pause *pause)
{
	pause_release(pause);
	free(pause->threads.list.items);
	*pause = (struct pause){0};
}
