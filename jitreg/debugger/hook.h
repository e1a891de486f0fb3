/* Functions that are there for a debugger to break on, and what its breakpoints look like.
 *
 * A dead debugger leaves its breakpoint behind, and the next one skips it: a byte on x86-64, an
 * instruction on aarch64. What remains must do nothing. So these are written in assembly, where no
 * build flag can add a prologue, or put anything before them in their section. */
#ifndef JITREG_DEBUGGER_HOOK_H
#define JITREG_DEBUGGER_HOOK_H

#include "dwarfgen/base/basics.h"

#if defined(__x86_64__)
#define HOOK_START "endbr64" /* Without its first byte, a nop. */
#define HOOK_UNIQUE_NOP "nopl 0x6a697472(%rax)"
#define HOOK_TRAP "int3"
enum { BREAKPOINT_SIZE = 1 };

static inline bool is_breakpoint(const volatile void *code)
{
	return *(const volatile uint8_t *)code == 0xcc;
}
#else
#define HOOK_START "hint 34" /* bti c */
#define HOOK_UNIQUE_NOP "prfum pldl3strm, [sp, #-213]"
#define HOOK_TRAP "brk #0xf000" /* The one that both debuggers go on behind. */
enum { BREAKPOINT_SIZE = 4 };

static inline bool is_breakpoint(const volatile void *code)
{
	return (*(const volatile uint32_t *)code & 0xffe0001f) == 0xd4200000;
}
#endif

static inline bool hook_has_breakpoint(void (*hook)(void))
{
	return is_breakpoint((const void *)hook);
}

/* The name is hidden. The exported one is a second name, and binding is .globl or .weak. */
#define DEFINE_HOOK(section, name, binding, exported, code)                                        \
	__asm__(".pushsection " section ", \"ax\", %progbits\n"                                    \
		".p2align 2\n"                                                                     \
		".globl " name "; .hidden " name "; .type " name ", %function\n"                   \
		"\t" binding " " exported "; .type " exported ", %function\n"                      \
		"\t" exported ": " name ": .cfi_startproc\n"                                       \
		"\t" HOOK_START "; " code "; ret\n"                                                \
		".cfi_endproc\n"                                                                   \
		".size " name ", . - " name "; .size " exported ", . - " name "\n"                 \
		".popsection")

#endif
