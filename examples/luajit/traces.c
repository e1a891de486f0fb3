/* Registers traces, in place of LuaJIT's own client of the debuggers' interface. A trace and its
 * exits run in the interpreter's frame, so they continue the code that they leave to. */
#include "glue.h"

#include "lj_debug.h"
#include "lj_gdbjit.h"
#include "lj_mcode.h"
#include "lj_target.h"

#include <stdio.h>

/* The last stub has no jump of its own, and a push and a long jump follow it. */
enum { EXIT_GROUP_SIZE = EXITSTUBS_PER_GROUP * EXITSTUB_SPACING + 5 };

static void add_exits(const MCode *group)
{
	struct jitreg_code code = {.start = group,
				   .size = EXIT_GROUP_SIZE,
				   .name = "trace exit",
				   .kind = JITREG_KIND_STUB,
				   .unwind = JITREG_UNWIND_STEPS,
				   .continues = lj_vm_exit_handler};

	if (group && !jitreg_lookup(group, NULL, 0, NULL, 0))
		check(jitreg_add(&code));
}

void lj_gdbjit_addtrace(jit_State *compiler, GCtrace *trace)
{
	GCproto *proto = gco2pt(gcref(trace->startpt));
	BCPos first = proto_bcpos(proto, mref(trace->startpc, const BCIns));
	char name[32];
	struct jitreg_code code = {.start = trace->mcode,
				   .size = trace->szmcode,
				   .name = name,
				   .kind = JITREG_KIND_OPTIMIZED,
				   .file = file_of(proto),
				   .line = (uint32_t)lj_debug_line(proto, first),
				   .unwind = JITREG_UNWIND_STEPS,
				   .continues = lj_vm_exit_handler};

	snprintf(name, sizeof name, "TRACE_%u", trace->traceno);
	check(jitreg_add(&code));
	for (size_t i = 0; i < COUNT_OF(compiler->exitstubgroup); i++)
		add_exits(compiler->exitstubgroup[i]);
}

void lj_gdbjit_deltrace(jit_State *compiler, GCtrace *trace)
{
	(void)compiler;
	check(jitreg_remove(trace->mcode));
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker fixes these names. */
WRAP(lj_mcode_free);
void __wrap_lj_mcode_free(jit_State *compiler)
{
	for (size_t i = 0; i < COUNT_OF(compiler->exitstubgroup); i++)
		if (compiler->exitstubgroup[i])
			jitreg_remove_range(compiler->exitstubgroup[i], EXIT_GROUP_SIZE);
	__real_lj_mcode_free(compiler);
}
/* NOLINTEND(bugprone-reserved-identifier) */
