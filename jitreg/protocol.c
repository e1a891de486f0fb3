#include "jitreg/protocol.h"

struct jit_descriptor jitreg_own_descriptor = {.version = 1};

__attribute__((noinline)) void jitreg_own_hook(void)
{
	/* One byte comes first, which a debugger can skip if a dead one left its breakpoint there.
	 * The rest makes the body unique, or a linker would fold it with other empty ones. */
#if defined(__x86_64__)
	__asm__ volatile("nop; nopl 0x6a697472(%%rax)" ::: "memory");
#else
	__asm__ volatile("nop; prfum pldl3strm, [sp, #-213]" ::: "memory");
#endif
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern struct jit_descriptor __jit_debug_descriptor
	__attribute__((weak, alias("jitreg_own_descriptor")));
void __jit_debug_register_code(void) __attribute__((weak, alias("jitreg_own_hook")));
/* NOLINTEND(bugprone-reserved-identifier) */
