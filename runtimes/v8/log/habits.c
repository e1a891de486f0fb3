#include "runtimes/v8/log/habits.h"

#include "runtimes/support/parse.h"

static void describe_builtin(struct runtime_code *code)
{
	code->code.kind = JITREG_KIND_BUILTIN;
	v8_add_habits(code, false);
}

/* The --perf-basic-prof-only-functions of node 18 and 20 leaves the builtins out. */
static const struct unlisted_code builtins = {"*node*", "Builtins_",
					      .describe_embedded = describe_builtin};

void v8_add_habits(struct runtime_code *code, bool replaces_on_stack)
{
	const char *name = code->code.name;

	code->unlisted = &builtins;
	code->entry = replaces_on_stack ? ENTRY_JUMP : ENTRY_CALL;
	code->chain = CHAIN_KEPT;
	code->has_rough_rules = true; /* They are wrong in some epilogues. */
	code->is_embedded = v8_is_builtin(&code->code);
	/* For each frame that it builds, the deoptimizer pushes the start of one of these. */
	code->is_returned_to =
		code->code.kind == JITREG_KIND_BUILTIN &&
		(strstr(name, "InterpreterEnterAt") || after_prefix(name, "ContinueTo"));
}
