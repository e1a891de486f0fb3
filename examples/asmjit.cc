// A function made with asmjit, which writes no unwind information. jitreg infers it.
//
// The program faults on purpose. Run it in gdb or lldb and ask for a backtrace.
#include <asmjit/x86.h>
#include <jitreg.h>

#include <cstdio>

using namespace asmjit;

using Reader = long (*)(const long *);
using Sum = long (*)(Reader, const long *const *, long);

// long sum(Reader read, const long *const *items, long count), with a realigned stack.
static void emit_sum(CodeHolder &holder)
{
	x86::Compiler cc(&holder);
	FuncNode *function = cc.addFunc(FuncSignatureT<long, void *, void *, long>());
	x86::Gp read = cc.newIntPtr(), items = cc.newIntPtr(), count = cc.newInt64();
	x86::Gp item = cc.newIntPtr(), value = cc.newInt64();
	x86::Mem total = cc.newStack(64, 64);
	Label next = cc.newLabel();
	InvokeNode *call = nullptr;

	function->setArg(0, read);
	function->setArg(1, items);
	function->setArg(2, count);
	total.setSize(sizeof(long));
	cc.mov(total, 0);
	cc.bind(next);
	cc.mov(item, x86::ptr(items));
	cc.invoke(&call, read, FuncSignatureT<long, void *>());
	call->setArg(0, item);
	call->setRet(0, value);
	cc.add(total, value);
	cc.add(items, sizeof(long *));
	cc.dec(count);
	cc.jnz(next);
	cc.mov(value, total);
	cc.ret(value);
	cc.endFunc();
	cc.finalize();
}

static long read_item(const long *item)
{
	return *item;
}

int main()
{
	JitRuntime runtime;
	CodeHolder holder;
	Sum sum = nullptr;

	holder.init(runtime.environment());
	emit_sum(holder);
	if (runtime.add(&sum, &holder) != kErrorOk)
		return 1;

	jitreg_code code = {};
	code.start = reinterpret_cast<const void *>(sum);
	code.size = holder.codeSize();
	code.name = "sum";
	code.unwind = JITREG_UNWIND_INFER;
	if (jitreg_add(&code) != 0)
		std::fprintf(stderr, "%s\n", jitreg_last_error());

	const long one = 1;
	const long *items[] = {&one, &one, nullptr};

	std::printf("%ld\n", sum(read_item, items, 3));
	jitreg_remove(code.start);
	runtime.release(sum);
	return 0;
}
