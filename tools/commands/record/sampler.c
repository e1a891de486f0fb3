#include "tools/commands/record/sampler.h"

#include "dwarfgen/formats/profile.h"
#include "tools/target/procfs.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread runs this many times as long as it stands still. With what a stop costs beside the
 * pause, that keeps it within 2% of its speed. */
enum { RUN_FOR_EACH_PAUSE = 100 };

/* What has been idle for this many looks gets only one in as many. */
enum { LOOKS_UNTIL_IDLE = 8 };

static uint32_t ticks_owed(const struct sampler *sampler, const struct followed_thread *thread)
{
	uint64_t time = thread->status.cpu_time;

	return (uint32_t)min_u64((time - min_u64(thread->counted_time, time)) / sampler->interval,
				 UINT32_MAX);
}

/* One long pause, as for the first look at a library, says little of those to come. */
static void note_pause(struct sampler *sampler, struct followed_thread *thread, uint64_t began)
{
	uint64_t now = read_clock(CLOCK_MONOTONIC);
	uint64_t usual = max_u64(thread->usual_pause, sampler->interval / RUN_FOR_EACH_PAUSE);
	uint64_t pause = min_u64(now - began, 3 * usual);

	thread->usual_pause += pause / 16 - thread->usual_pause / 16;
	if (sampler->limits_cost)
		thread->next_look =
			max_u64(thread->next_look, now - min_u64(now, sampler->interval)) +
			thread->usual_pause * RUN_FOR_EACH_PAUSE;
}

static bool has_unknown_code(const struct stack *stack)
{
	for (size_t i = 0; i < stack->frames.count; i++)
		if (stack->frames.items[i].type == FRAME_UNKNOWN)
			return true;
	return false;
}

static void write_sample(struct sampler *sampler, struct followed_thread *thread)
{
	struct followed_process *process = thread->process;
	uint32_t ticks = thread_look(thread) ? ticks_owed(sampler, thread) : 0;

	/* After an exec, the walker has read the wrong memory. */
	if (!ticks ||
	    memcmp(process->program, thread->status.program, sizeof process->program) != 0)
		return;
	if (!process->logged.is_wanted && has_unknown_code(&sampler->stack)) {
		process->logged.is_wanted = true;
		return;
	}
	walker_name(process->walker, &sampler->stack);
	if (sampler->maps_sources)
		map_stack_to_sources(&process->source_maps, &sampler->stack);
	profile_write_thread(&sampler->writer, thread->stop.id,
			     sampler->stack.thread_name ?: thread->status.name);
	profile_write_sample(&sampler->writer, thread->stop.id, ticks, &sampler->stack);
	thread->counted_time += ticks * sampler->interval;
}

static void take_trap(struct sampler *sampler, struct followed_thread *thread, int status)
{
	/* A longer wait for the stop is one for a processor, and costs the thread nothing. */
	enum { LONGEST_WAKE_UP = 50000 };
	uint64_t began = max_u64(thread->asked_at, read_clock(CLOCK_MONOTONIC) - LONGEST_WAKE_UP);
	struct target_thread stopped;

	if (!thread_stop_take(&thread->stop, status, &stopped))
		return;

	/* One that has only just woken up has used its time elsewhere. */
	bool is_sample =
		stopped.has_registers && thread->process->walker && !has_just_woken(&stopped);

	stopped.own_id = thread->own_id;
	if (is_sample) {
		walker_begin_pause(thread->process->walker);
		walker_walk_stopped(thread->process->walker, &stopped, &sampler->stack);
	}
	thread_stop_release(&thread->stop, &stopped);
	note_pause(sampler, thread, began);
	if (is_sample)
		write_sample(sampler, thread);
}

/* WNOWAIT leaves a signal with the thread that was about to get it, should we be killed. */
void sampler_serve(struct sampler *sampler)
{
	for (siginfo_t event = {0};
	     !waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) && event.si_pid;
	     event.si_pid = 0) {
		struct followed_thread *thread =
			processes_thread(&sampler->processes, event.si_pid);
		int status;

		if (event.si_code != CLD_TRAPPED) {
			waitpid(event.si_pid, &status, __WALL);
			if (thread)
				thread->stop.state = STOP_NONE;
			if (event.si_pid == sampler->program) {
				sampler->status = status;
				sampler->has_ended = true;
			}
		} else if (thread && thread->stop.state != STOP_NONE) {
			take_trap(sampler, thread, event.si_status);
		} else if (ptrace(PTRACE_DETACH, event.si_pid, NULL,
				  (void *)(long)(event.si_status >> 8 ? 0 : event.si_status)) !=
			   0) {
			/* An exec has given it another id, and it is being killed. */
			waitpid(event.si_pid, &status, __WALL | WNOHANG);
		}
	}
}

static void serve_within(struct sampler *sampler, uint64_t nanoseconds)
{
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = (long)nanoseconds});
	sampler_serve(sampler);
}

static void leave_alone(struct sampler *sampler, struct followed_process *process, const char *why)
{
	process->is_left_alone = true;
	processes_warn(&sampler->processes, why);
}

static void ask(struct sampler *sampler, struct followed_thread *thread, uint64_t now)
{
	struct followed_process *process = thread->process;
	struct problem problem;
	int result = process_prepare(&sampler->processes, process, &thread->status, now, &problem);

	if (result && result != -ESRCH)
		leave_alone(sampler, process, problem.text);
	if (!result && !logged_code_update(&process->logged, &process->space))
		return;
	/* That may have taken long, and a wait must not be interrupted once it has gone on a while.
	 */
	if (result || !thread_look(thread) || thread->status.state != 'R')
		return;
	thread->own_id = thread->own_id ?: proc_status_id(thread->stop.id, "NSpid:");
	thread->asked_at = read_clock(CLOCK_MONOTONIC);
	result = thread_stop_ask(&thread->stop);
	if (result == EPERM && proc_status_id(thread->stop.id, "TracerPid:"))
		processes_warn(&sampler->processes, "threads that a debugger has are not sampled");
	/* One at a time, or each would stand still for the others' walks too. */
	while (thread->stop.state == STOP_ASKED &&
	       read_clock(CLOCK_MONOTONIC) - thread->asked_at < MILLISECOND)
		serve_within(sampler, MILLISECOND);
}

static void notice_library(struct sampler *sampler, struct followed_process *process,
			   const char *thread_name)
{
	if (!strcmp(thread_name, PROFILE_SAMPLING_THREAD))
		process->samples_itself = process->is_left_alone = sampler->has_met_library = true;
	if (!process->samples_itself || strcmp(thread_name, PROFILE_IDLE_THREAD) != 0)
		return;
	process->samples_itself = process->is_left_alone = false;
	sampler->handed_over = sampler->handed_over ?: process->pid;
	for (size_t i = 0; i < process->threads.count; i++)
		process->threads.items[i]->counted_time =
			process->threads.items[i]->status.cpu_time;
}

static void look_at(struct sampler *sampler, struct followed_thread *thread, uint64_t now)
{
	struct followed_process *process = thread->process;
	uint64_t before = thread->status.cpu_time;

	/* Most threads of a large process sleep. */
	if (thread->stop.state != STOP_NONE ||
	    (thread->idle_looks++ >= LOOKS_UNTIL_IDLE && thread->idle_looks % LOOKS_UNTIL_IDLE) ||
	    !thread_look(thread))
		return;
	if (sampler->program)
		notice_library(sampler, process, thread->status.name);
	if (thread->status.cpu_time == before && thread->status.state != 'R')
		return;
	thread->idle_looks = 0;
	if (sampler->quiet_looks <= LOOKS_UNTIL_IDLE)
		processes_add_children(&sampler->processes, process->pid, thread->stop.id, false);
	if (!process->is_left_alone && thread->status.state == 'R' && now >= thread->next_look &&
	    thread->status.cpu_time + sampler->interval / 2 >=
		    thread->counted_time + sampler->interval)
		ask(sampler, thread, now);
}

void sampler_look(struct sampler *sampler)
{
	struct processes *all = &sampler->processes;
	uint64_t now = read_clock(CLOCK_MONOTONIC);

	sampler->quiet_looks = processes_may_have_grown(all) ? 0 : sampler->quiet_looks + 1;
	if (sampler->quiet_looks < 2 || sampler->quiet_looks % LOOKS_UNTIL_IDLE == 0) {
		/* Orphans have become ours. */
		if (sampler->program)
			processes_add_children(all, getpid(), getpid(), false);
		processes_update(all);
	}
	for (size_t i = 0; i < all->list.count; i++) {
		const struct followed_process *process = all->list.items[i];

		/* The newest first, as the library's own thread says that it needs no sampling. */
		for (size_t k = process->threads.count; k--;)
			look_at(sampler, process->threads.items[k], now);
	}
}

static bool traces_any(struct sampler *sampler, bool hurries)
{
	bool any = false;

	for (size_t i = 0; i < sampler->processes.list.count; i++) {
		const struct followed_process *process = sampler->processes.list.items[i];

		for (size_t k = 0; k < process->threads.count; k++) {
			struct thread_stop *stop = &process->threads.items[k]->stop;

			any |= stop->state != STOP_NONE;
			if (stop->state != STOP_NONE && hurries)
				thread_stop_hurry(stop);
		}
	}
	return any;
}

uint64_t sampler_finish(struct sampler *sampler)
{
	uint64_t began = read_clock(CLOCK_MONOTONIC);

	/* A transfer gets a second to end by itself. Our exit lets go of a thread that never stops.
	 */
	for (uint64_t waited = 0; waited < 2 * SECOND && traces_any(sampler, waited > SECOND);
	     waited = read_clock(CLOCK_MONOTONIC) - began)
		serve_within(sampler, 10 * MILLISECOND);
	processes_deinit(&sampler->processes);
	stack_deinit(&sampler->stack);
	return sampler->processes.uncounted_time / sampler->interval;
}
