/* usage: orc jitlink|rtdyld jitreg|llvm|none MODULE.ll COUNT crash|report|spin|remove|wait
 *
 * Has ORC compile numbered copies of module.c, and acts within calls of the last and the first.
 * In place of the IR, an object file spares the compiler's time. */
#include <jitreg-orc.h>

#include <llvm/ExecutionEngine/Orc/Debugging/DebuggerSupport.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <csignal>
#include <ctime>
#include <sys/prctl.h>
#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;
using Entry = long (*)(long (*)(long), long);

static ExitOnError checked;
static std::string action;
static Entry first;

static std::unique_ptr<LLJIT> create_jit(bool uses_jitlink, StringRef listener)
{
	LLJITBuilder builder;

	if (!uses_jitlink)
		builder.setObjectLinkingLayerCreator([=](ExecutionSession &session,
							 const Triple &) {
			auto layer = std::make_unique<RTDyldObjectLinkingLayer>(
				session, [] { return std::make_unique<SectionMemoryManager>(); });

			if (listener == "llvm")
				layer->registerJITEventListener(
					*JITEventListener::createGDBRegistrationListener());
			return layer;
		});

	auto jit = checked(builder.create());

	if (listener == "jitreg")
		checked(jitreg::attach(*jit));
	else if (listener == "llvm" && uses_jitlink)
		checked(enableDebuggerSupport(*jit));
	return jit;
}

static Entry compile(LLJIT &jit, const ResourceTrackerSP &owner, std::string text, int number)
{
	char name[32];

	snprintf(name, sizeof name, "module_%05d", number);
	for (size_t at = 0; (at = text.find("module_00000", at)) != std::string::npos; at++)
		text.replace(at, strlen(name), name);
	if (text[0] == ELF::ElfMagic[0]) {
		checked(jit.addObjectFile(owner, MemoryBuffer::getMemBufferCopy(text)));
	} else {
		auto context = std::make_unique<LLVMContext>();
		SMDiagnostic error;
		auto module = parseIR(MemoryBufferRef(text, name), error, *context);

		module->setDataLayout(jit.getDataLayout());
		checked(jit.addIRModule(owner, {std::move(module), std::move(context)}));
	}
	return checked(jit.lookup(name)).toPtr<Entry>();
}

static void report_crash(int)
{
	jitreg_print_backtrace(STDOUT_FILENO, nullptr);
	_exit(0);
}

extern "C" long act(long x)
{
	if (action == "report")
		signal(SIGABRT, report_crash);
	if (action == "wait") {
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		return write(STDOUT_FILENO, "ready\n", 6) + getchar();
	}
	if (action != "spin")
		abort();
	for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
		continue;
	return x;
}

static long call_first(long x)
{
	return first(act, x);
}

static void print_name(Entry function)
{
	struct jitreg_call call;
	char text[256];

	puts(jitreg_lookup((void *)function, &call, 1, text, sizeof text) ? call.name : "nothing");
}

int main(int, char **argv)
{
	InitializeNativeTarget();
	InitializeNativeTargetAsmPrinter();

	std::string text = (*MemoryBuffer::getFile(argv[3]))->getBuffer().str();
	auto jit = create_jit(StringRef(argv[1]) == "jitlink", argv[2]);
	JITDylib &library = jit->getMainJITDylib();
	ResourceTrackerSP owner = library.createResourceTracker();
	ResourceTrackerSP heir = library.createResourceTracker();
	Entry last = first = compile(*jit, owner, text, 0);

	for (int i = 1; i < atoi(argv[4]); i++)
		last = compile(*jit, library.getDefaultResourceTracker(), text, i);
	action = argv[5];
	if (action != "remove")
		return last(call_first, 42) < 0;
	owner->transferTo(*heir);
	print_name(first);
	checked(heir->remove());
	print_name(first);
	print_name(last);
	owner = heir = nullptr;
	jit.reset();
	print_name(last);
	return 0;
}
