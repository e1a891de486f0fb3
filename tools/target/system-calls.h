/* Keeps a stop from showing in the results of a thread's system calls.
 *
 * The kernel restarts most calls after a stop. But a few fail with EINTR, as signal(7) lists, and
 * one that has moved some of its bytes returns short. All of this is for a thread that the caller
 * has stopped with PTRACE_INTERRUPT, and only on x86-64: elsewhere the result has overwritten the
 * first argument, and a tracer cannot get that back. */
#ifndef TOOLS_TARGET_SYSTEM_CALLS_H
#define TOOLS_TARGET_SYSTEM_CALLS_H

#include "tools/target/thread.h"

/* A call with a timeout keeps its EINTR unless it has only just begun: a restart begins the wait
 * anew, and would make the program's timers late. */
void restart_interrupted_call(const struct target_thread *thread, bool has_just_begun);

/* Whether the thread is on its way out of a call that has done nothing but wait. */
bool has_just_woken(const struct target_thread *thread);

/* A blocking transfer that the stop has cut short. The thread makes further calls for the rest. */
struct transfer {
	struct target_thread thread; /* As it stopped. */
	uint64_t done;
};

/* These return whether the thread is set up for such a call. */
bool transfer_begin(struct transfer *transfer, const struct target_thread *thread);
bool transfer_go_on(struct transfer *transfer); /* At the exit from the last one. */

/* Leaves the thread as after its own call, with the whole count as the result. */
void transfer_end(const struct transfer *transfer);

#endif
