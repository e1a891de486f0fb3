/* Runs beside another JIT, whose frame "foreign" calls our "f1", which aborts. The two take turns
 * at changing the list. The other is LLVM's ORC with -DORC, and else the baseline. */
#include "jit.h"

#ifdef ORC
#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/OrcEE.h>
#include <llvm-c/Target.h>

static LLVMOrcObjectLayerRef create_layer(void *unused, LLVMOrcExecutionSessionRef session,
					  const char *triple)
{
	LLVMOrcObjectLayerRef layer =
		LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session);

	(void)unused, (void)triple;
	LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(
		layer, LLVMCreateGDBRegistrationListener());
	return layer;
}

static LLVMOrcLLJITRef orc;

static function_t add_foreign(const char *name)
{
	LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
	LLVMOrcThreadSafeContextRef context = LLVMOrcCreateNewThreadSafeContext();
	LLVMOrcExecutorAddress address;
	LLVMModuleRef module;
	char text[256];

	snprintf(text, sizeof text,
		 "define i64 @%s(ptr %%f, i64 %%x) uwtable {\n%%r = call i64 %%f(i64 %%x)\n"
		 "%%s = add i64 %%r, 1\nret i64 %%s\n}",
		 name);
	LLVMInitializeNativeTarget();
	LLVMInitializeNativeAsmPrinter();
	LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, create_layer, NULL);
	if (LLVMOrcCreateLLJIT(&orc, builder) ||
	    LLVMParseIRInContext(
		    LLVMOrcThreadSafeContextGetContext(context),
		    LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), name), &module,
		    NULL) ||
	    LLVMOrcLLJITAddLLVMIRModule(orc, LLVMOrcLLJITGetMainJITDylib(orc),
					LLVMOrcCreateNewThreadSafeModule(module, context)) ||
	    LLVMOrcLLJITLookup(orc, &address, name))
		exit(2);
	return (function_t)address;
}

static void remove_last_foreign(void)
{
	LLVMOrcDisposeLLJIT(orc);
}
#else
#include "../../bench/baseline/baseline.h"

static function_t add_foreign(const char *name)
{
	/* sub rsp, 24; call rdi; add rsp, 24; ret */
	static const unsigned char code[] = {0x48, 0x83, 0xec, 24, 0xff, 0xd7,
					     0x48, 0x83, 0xc4, 24, 0xc3};
	void *start = memcpy(map_code(4096), code, sizeof code);

	if (baseline_add(start, sizeof code, name, "foreign.js", 1, 24))
		exit(2);
	return (function_t)start;
}

static void remove_last_foreign(void)
{
}
#endif

function_t ours;
static function_t later_foreign;

/* Empty, like the hook, for the linker to fold. */
NOINLINE void empty_function(void)
{
	__asm__ volatile("" ::: "memory");
}

static NOINLINE long crash(long x)
{
	(void)x;
	abort();
}

static NOINLINE long call_later_foreign(long x)
{
	return later_foreign(crash, x) + 1;
}

static NOINLINE long call_ours(long x)
{
	return ours(call_later_foreign, x) + 1;
}

int main(void)
{
	char *arena = map_code(4096);
	function_t foreign = add_foreign("foreign");

	add_foreign("below_ours");
	add_numbered(arena, 2);
	remove_last_foreign();
	ours = add_numbered(arena + SLOT_SIZE, 1);
	add_foreign("above_ours");
	empty_function();
	check(jitreg_remove(arena));
	remove_last_foreign();
	later_foreign = add_foreign("later");
	add_numbered(arena + 2 * SLOT_SIZE, 3);
	return foreign(call_ours, 0) != 0;
}
