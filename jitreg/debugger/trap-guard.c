#include "jitreg/debugger/trap-guard.h"

#include "jitreg/base/sandbox.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

/* Static, to keep them off a small stack. */
static struct {
	pthread_t thread;
	volatile sig_atomic_t is_calling;
	sigjmp_buf way_out;
	struct sigaction ours, theirs, found;
	sigset_t trap, mask;
} guard;

static void on_trap(int number, siginfo_t *info, void *context)
{
	bool is_from_kernel = info->si_code > 0;

	/* The pc may be anywhere: gdb steps over a breakpoint in a copy of the instruction. */
	if (guard.is_calling && is_from_kernel && pthread_equal(pthread_self(), guard.thread))
		siglongjmp(guard.way_out, 1);
	if (guard.theirs.sa_handler == SIG_IGN && !is_from_kernel)
		return;
	if (guard.theirs.sa_handler == SIG_DFL || guard.theirs.sa_handler == SIG_IGN) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (guard.theirs.sa_flags & SA_SIGINFO) {
		guard.theirs.sa_sigaction(number, info, context);
	} else {
		guard.theirs.sa_handler(number);
	}
}

static void take_signal(void)
{
	guard.thread = pthread_self();
	guard.ours.sa_sigaction = on_trap;
	guard.ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
	sigaction(SIGTRAP, &guard.ours, &guard.theirs);
	/* The kernel runs no handler for a trap that is blocked. */
	sigemptyset(&guard.trap);
	sigaddset(&guard.trap, SIGTRAP);
	pthread_sigmask(SIG_UNBLOCK, &guard.trap, &guard.mask);
}

static void give_signal_back(void)
{
	pthread_sigmask(SIG_SETMASK, &guard.mask, NULL);
	sigaction(SIGTRAP, &guard.theirs, &guard.found);
	if (guard.found.sa_sigaction != on_trap) /* Another thread has set one meanwhile. */
		sigaction(SIGTRAP, &guard.found, NULL);
}

bool trap_guard_call(void (*hook)(void))
{
	if (is_sandboxed()) {
		hook();
		return true;
	}
	take_signal();
	if (sigsetjmp(guard.way_out, 0)) {
		guard.is_calling = false;
		give_signal_back();
		return false;
	}
	guard.is_calling = true;
	hook();
	guard.is_calling = false;
	give_signal_back();
	return true;
}
