/* Functions that are there for a debugger to break on.
 *
 * A dead debugger leaves its breakpoint behind, and the next one skips it: a byte on x86-64, an
 * instruction elsewhere. What remains must do nothing. So these are written in assembly, where no
 * build flag can add a prologue, or put anything before them in their section. */
#ifndef JITREG_DEBUGGER_HOOK_H
#define JITREG_DEBUGGER_HOOK_H

#include "jitreg/base/host.h"

static inline bool hook_has_breakpoint(void (*hook)(void))
{
	return host_is_breakpoint((const void *)hook);
}

/* The name is hidden. The exported one is a second name, and binding is .globl or .weak. */
#define DEFINE_HOOK(section, name, binding, exported, code)                                        \
	__asm__(".pushsection " section ", \"ax\", %progbits\n"                                    \
		".p2align 2\n"                                                                     \
		".globl " name "; .hidden " name "; .type " name ", %function\n"                   \
		"\t" binding " " exported "; .type " exported ", %function\n"                      \
		"\t" exported ": " name ": .cfi_startproc\n"                                       \
		"\t" HOST_HOOK_START "; " code "; ret\n"                                           \
		".cfi_endproc\n"                                                                   \
		".size " name ", . - " name "; .size " exported ", . - " name "\n"                 \
		".popsection")

#endif
