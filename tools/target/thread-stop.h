/* Stops one running thread for a moment, without waiting for it and without its noticing.
 *
 * It is traced only from the request to the release. Between samples a debugger can attach, and
 * signals that the program ignores do not wake its threads, as they do under a tracer. */
#ifndef TOOLS_TARGET_THREAD_STOP_H
#define TOOLS_TARGET_THREAD_STOP_H

#include "tools/target/system-calls.h"

enum stop_state { STOP_NONE, STOP_ASKED, STOP_BEFORE_CALL, STOP_IN_CALL };

/* It starts as zeros but for the id. While its state is not STOP_NONE, the caller waits for the
 * thread's traps, and passes them on. */
struct thread_stop {
	pid_t id;
	enum stop_state state;
	bool is_interrupted; /* By us, rather than by a signal of its own. */
	bool is_hurried;
	struct transfer *transfer;
};

/* Returns 0 or an errno value. */
int thread_stop_ask(struct thread_stop *stop);

/* Takes the si_status of a trap. True if the thread now stands still, and must be released. */
bool thread_stop_take(struct thread_stop *stop, int status, struct target_thread *thread);
void thread_stop_release(struct thread_stop *stop, const struct target_thread *thread);

/* Makes a thread that is still traced trap, and be let go then. */
void thread_stop_hurry(struct thread_stop *stop);

#endif
