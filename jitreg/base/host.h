/* What the library needs to know of the machine that it runs on. Async-signal-safe. */
#ifndef JITREG_BASE_HOST_H
#define JITREG_BASE_HOST_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/unwind/registers.h"
#include "jitreg/jitreg.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* Each architecture has:
 *   HOST_SP, HOST_FP, HOST_RETURN and HOST_COLUMNS, as constants for the cached steps;
 *   HOST_CONTEXT_WORDS(), the part of a ucontext_t that its context_layout describes;
 *   host_capture(), which gives the registers of the function that it is inlined into;
 *   host_has_set_signal_mask(), for a context that is just behind that system call;
 *   host_plain_address(), which takes the signature off a return address;
 *   HOST_HOOK_START, HOST_UNIQUE_NOP and HOST_TRAP, instructions for debugger/hook.h;
 *   host_is_breakpoint(), for code at a multiple of HOST_BREAKPOINT_SIZE;
 *   host_ends_with_call(), for the HOST_LONGEST_CALL bytes before a return address. */
#if defined(__x86_64__)
#include "jitreg/base/host-x86-64.h"
#elif defined(__aarch64__)
#include "jitreg/base/host-aarch64.h"
#elif defined(__riscv)
#include "jitreg/base/host-riscv64.h"
#endif

#endif
