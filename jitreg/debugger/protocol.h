/* The two symbols of the GDB JIT interface, of which a process should use one pair.
 *
 * Ours are weak, so that another JIT's win. They are a member of their own in the static library,
 * so that a program has none if it links a shared library with a pair first. */
#ifndef JITREG_DEBUGGER_PROTOCOL_H
#define JITREG_DEBUGGER_PROTOCOL_H

#include <stdint.h>

enum jit_action { JIT_NOACTION, JIT_REGISTER_FN, JIT_UNREGISTER_FN };

struct jit_descriptor {
	uint32_t version, action;
	struct debugger_entry *relevant_entry, *first_entry;
};

/* Exported, since debuggers cannot find hidden ones in a stripped file. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the protocol fixes these names. */
__attribute__((visibility("default"))) extern struct jit_descriptor __jit_debug_descriptor;
__attribute__((visibility("default"))) void __jit_debug_register_code(void);
/* NOLINTEND(bugprone-reserved-identifier) */

/* The pair that has won. Code that named the symbols would, without -fPIC, get a copy of a
 * library's descriptor and a stub for its hook, and lldb takes those for no pair. */
extern volatile struct jit_symbols {
	struct jit_descriptor *descriptor;
	void (*hook)(void);
} winning_symbols;

/* Ours, whichever pair has won. Their addresses are NULL in a program without that member. */
__attribute__((weak, visibility("hidden"))) extern struct jit_descriptor jitreg_own_descriptor;
__attribute__((weak, visibility("hidden"))) void jitreg_own_hook(void);

#endif
