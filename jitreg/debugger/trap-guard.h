/* Calls a hook whose breakpoint may have outlived its debugger.
 *
 * A debugger that is killed leaves its breakpoints in the program, and may leave a thread in a
 * single step. Either raises a SIGTRAP that nobody takes. So for the length of the call, the
 * library handles that signal. The registry's lock guards this. */
#ifndef JITREG_DEBUGGER_TRAP_GUARD_H
#define JITREG_DEBUGGER_TRAP_GUARD_H

#include <stdbool.h>

/* False if no debugger took the trap. In a sandbox, it just makes the call. */
bool trap_guard_call(void (*hook)(void));

#endif
