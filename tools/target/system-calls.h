/* Keeps a pause from showing in the results of a process's system calls.
 *
 * The kernel restarts most calls after a stop, but a few fail with EINTR: see signal(7). */
#ifndef TOOLS_TARGET_SYSTEM_CALLS_H
#define TOOLS_TARGET_SYSTEM_CALLS_H

#include "tools/target/thread.h"

/* For a thread that the caller has stopped with PTRACE_INTERRUPT. A call with a timeout keeps its
 * EINTR: a restart would begin the wait anew, and make the program's timers late. */
void restart_interrupted_call(const struct target_thread *thread);

#endif
