#include "jitreg/debugger/protocol.h"

#include "jitreg/debugger/hook.h"

struct jit_descriptor jitreg_own_descriptor = {.version = 1};

/* The body is unique, or a linker would fold it with other empty ones. */
DEFINE_HOOK(".text", "jitreg_own_hook", ".weak", "__jit_debug_register_code", HOST_UNIQUE_NOP);

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern struct jit_descriptor __jit_debug_descriptor
	__attribute__((weak, alias("jitreg_own_descriptor")));
/* NOLINTEND(bugprone-reserved-identifier) */
