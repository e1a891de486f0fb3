#include "tools/target/system-calls.h"

#ifdef __x86_64__

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

/* The kernel's own result for a call that is made again, unless a signal handler runs first. */
enum { ERESTARTNOHAND = 514 };

static bool waits_for_ever(const struct user_regs_struct *call)
{
	switch (call->orig_rax) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int)call->r10 < 0;
#ifdef SYS_epoll_pwait2
	case SYS_epoll_pwait2:
#endif
	case SYS_semtimedop:
		return !call->r10;
	case SYS_rt_sigtimedwait:
		return !call->rdx;
	case SYS_io_getevents:
		return !call->r8;
	default:
		return call->orig_rax == SYS_semop;
	}
}

void restart_interrupted_call(const struct target_thread *thread)
{
	struct user_regs_struct call;

	memcpy(&call, thread->words, sizeof call);
	if ((long)call.rax == -EINTR && waits_for_ever(&call))
		ptrace(PTRACE_POKEUSER, thread->id, offsetof(struct user_regs_struct, rax),
		       -(long)ERESTARTNOHAND);
}

#else

/* On aarch64 the result has overwritten the first argument, and a tracer cannot get that back. */
void restart_interrupted_call(__attribute__((unused)) const struct target_thread *thread)
{
}

#endif
