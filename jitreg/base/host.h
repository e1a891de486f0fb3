/* What the stack walker needs to know of the machine that it runs on. Async-signal-safe. */
#ifndef JITREG_BASE_HOST_H
#define JITREG_BASE_HOST_H

#include "dwarfgen/unwind/registers.h"
#include "jitreg/base/safe-read.h"
#include "jitreg/jitreg.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* Each architecture has:
 *   HOST_SP, HOST_FP, HOST_RETURN, HOST_COLUMNS and HOST_CALLEE_SAVED;
 *   host_capture(), which gives the registers of the function that it is inlined into;
 *   host_read_context(), and HOST_CONTEXT_SIZE, the bytes that it reads;
 *   host_is_in_plt(), for linkers that give the PLT no unwind rules;
 *   host_has_set_signal_mask(), for a context that is just behind that system call;
 *   host_plain_address(), which takes the signature off a return address;
 *   host_return and host_sigreturn, the code that leaves a function and a signal handler;
 *   HOST_CONTEXT_OFFSET, from the stack pointer at the latter to the ucontext_t. */
#if defined(__x86_64__)
#include "jitreg/base/host-x86-64.h"
#else
#include "jitreg/base/host-aarch64.h"
#endif

#endif
