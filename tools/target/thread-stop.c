#include "tools/target/thread-stop.h"

#include "tools/target/procfs.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>

enum { CALL_TRAP = SIGTRAP | 0x80, INTERRUPT_TRAP = PTRACE_EVENT_STOP << 8 | SIGTRAP };

int thread_stop_ask(struct thread_stop *stop)
{
	if (ptrace(PTRACE_SEIZE, stop->id, NULL, (void *)PTRACE_O_TRACESYSGOOD) != 0)
		return errno;
	ptrace(PTRACE_INTERRUPT, stop->id, NULL, NULL);
	stop->state = STOP_ASKED;
	return 0;
}

static void let_go(struct thread_stop *stop, int signal)
{
	ptrace(PTRACE_DETACH, stop->id, NULL, (void *)(long)signal);
	free(stop->transfer);
	*stop = (struct thread_stop){.id = stop->id};
}

static void run_to_call(struct thread_stop *stop, enum stop_state state)
{
	stop->state = state;
	ptrace(PTRACE_SYSCALL, stop->id, NULL, NULL);
}

static bool is_in_set(pid_t id, const char *label, int signal)
{
	char *set = proc_status_field(id, label);
	bool is_in = set && strtoull(set, NULL, 16) >> (signal - 1) & 1;

	free(set);
	return is_in;
}

static bool is_ignored(pid_t id, int signal)
{
	return is_in_set(id, "SigIgn:", signal) || ((signal == SIGCHLD || signal == SIGURG ||
						     signal == SIGWINCH || signal == SIGCONT) &&
						    !is_in_set(id, "SigCgt:", signal));
}

static void follow_transfer(struct thread_stop *stop, int status)
{
	int signal = status >> 8 || status == CALL_TRAP ? 0 : status;

	if (status == CALL_TRAP && stop->state == STOP_BEFORE_CALL) {
		run_to_call(stop, STOP_IN_CALL);
		if (stop->is_hurried)
			thread_stop_hurry(stop);
	} else if (status == CALL_TRAP && transfer_go_on(stop->transfer) && !stop->is_hurried) {
		run_to_call(stop, STOP_BEFORE_CALL);
	} else if (signal && !stop->is_hurried && is_ignored(stop->id, signal)) {
		run_to_call(stop, stop->state);
	} else {
		/* It is done, or has a signal that would have cut its own call short too. */
		transfer_end(stop->transfer);
		let_go(stop, signal);
	}
}

bool thread_stop_take(struct thread_stop *stop, int status, struct target_thread *thread)
{
	if (stop->state != STOP_ASKED) {
		follow_transfer(stop, status);
		return false;
	}
	*thread = (struct target_thread){.id = stop->id, .signal = status >> 8 ? 0 : status};
	thread_read_registers(thread);
	stop->is_interrupted =
		thread->has_registers && (status == INTERRUPT_TRAP ||
					  (thread->signal && is_ignored(stop->id, thread->signal)));
	return true;
}

void thread_stop_release(struct thread_stop *stop, const struct target_thread *thread)
{
	struct transfer transfer;

	if (stop->is_interrupted)
		restart_interrupted_call(thread, true);
	if (!stop->is_interrupted || !transfer_begin(&transfer, thread)) {
		let_go(stop, thread->signal);
		return;
	}
	stop->transfer = copy_array(&transfer, 1, sizeof transfer);
	run_to_call(stop, STOP_BEFORE_CALL);
}

void thread_stop_hurry(struct thread_stop *stop)
{
	stop->is_hurried = true;
	ptrace(PTRACE_INTERRUPT, stop->id, NULL, NULL);
}
