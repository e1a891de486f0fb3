/* What holds for V8's code, whichever of its files tells of it. */
#ifndef RUNTIMES_V8_LOG_HABITS_H
#define RUNTIMES_V8_LOG_HABITS_H

#include "runtimes/code.h"

/* Whether the code is part of V8's own file: a builtin or the handler of a bytecode. */
static inline bool v8_is_builtin(const struct jitreg_code *code)
{
	return code->kind == JITREG_KIND_BUILTIN ||
	       (code->kind == JITREG_KIND_INTERPRETER && !code->line);
}

/* Call it once the code has its name, kind and line. Code for on-stack replacement takes over the
 * frame of a lower tier. */
void v8_add_habits(struct runtime_code *code, bool replaces_on_stack);

#endif
