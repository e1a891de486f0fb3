/* The native side of Steps.java. It has the reader of HotSpot's memory walk the Java frames after
 * each instruction of generated code, and counts the stacks that it gives. */
/* NOLINTBEGIN(misc-unused-parameters): JNI and sigaction() fix them. */
#include "runtimes/hotspot/jvm.h"
#include "runtimes/hotspot/reader.h"

#include <dlfcn.h>
#include <jni.h>
#include <signal.h>
#include <stdio.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum { TRAP_FLAG = 0x100, PAGE_SHIFT = 12, MOST_FRAMES = 64 };

static struct runtime *jvm;
static struct intern_table texts, stacks = {.value_size = sizeof(long)};
static volatile bool is_tracing;

_Noreturn void out_of_memory(void)
{
	abort();
}

__attribute__((no_sanitize("address"))) static bool
read_own_memory(struct memory *memory, uint64_t address, void *to, size_t size)
{
	static uint64_t readable[4096]; /* The last byte of pages that have been read. */
	uint64_t last = address | ((1 << PAGE_SHIFT) - 1);
	uint64_t *known = &readable[(address >> PAGE_SHIFT) % COUNT_OF(readable)];

	if (*known == last && address + size <= last) {
		for (size_t i = 0; i < size; i++)
			((char *)to)[i] = ((volatile char *)address)[i];
		return true;
	}
	if (process_vm_readv(getpid(), &(struct iovec){to, size}, 1,
			     &(struct iovec){(void *)address, size}, 1, 0) != (ssize_t)size)
		return false;
	*known = last;
	return true;
}

static bool find_symbol(struct runtime_target *target, const char *name, bool also_local,
			struct runtime_symbol *symbol)
{
	return (symbol->address = (uintptr_t)dlsym(RTLD_DEFAULT, name));
}

static void list_no_symbols(struct runtime_target *target, uint64_t in_module, const char *prefix,
			    void (*visit)(void *context, const struct runtime_symbol *symbol),
			    void *context)
{
}

static bool no_region(struct runtime_target *target, uint64_t address,
		      struct runtime_region *region)
{
	return false;
}

static struct registers registers_of(const greg_t *saved)
{
	static const int by_dwarf_number[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					      REG_RBP, REG_RSP, REG_R8,	 REG_R9,  REG_R10, REG_R11,
					      REG_R12, REG_R13, REG_R14, REG_R15};
	struct registers registers = {.pc = saved[REG_RIP], .is_stopped = true};

	for (unsigned i = 0; i < COUNT_OF(by_dwarf_number); i++)
		registers_set(&registers, i, saved[by_dwarf_number[i]]);
	return registers;
}

/* A stack is its calls as NAME:LINE:TIER, and then "native" or why the walk has ended. */
static void count_stack(struct runtime_thread *thread)
{
	static struct runtime_calls calls = {.texts = &texts};
	struct runtime_frame frame = {.registers = thread->registers};
	const char *end = NULL;
	char text[8192];
	size_t size = 0;

	calls.list.count = 0;
	for (int left = MOST_FRAMES; left-- && !end && hotspot_reader.owns(jvm, thread, &frame);) {
		struct runtime_frame caller = {.registers = frame.registers};

		caller.registers.is_stopped = false;
		hotspot_reader.calls(jvm, thread, &frame, &calls);
		end = hotspot_reader.step(jvm, thread, &frame, &caller);
		frame = caller;
	}
	for (size_t i = 0; i < calls.list.count && size < sizeof text / 2; i++) {
		const struct runtime_call *call = &calls.list.items[i];

		size += snprintf(text + size, 256, "%.200s:%u:%s\t", call->name, call->line,
				 call->tier ?: "stub");
	}
	size += snprintf(text + size, 256, "%s", end ?: "native");
	if (calls.list.count)
		++*(long *)intern_value_of(&stacks, text, size);
}

static void stepped(int number, siginfo_t *info, void *context)
{
	greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
	struct runtime_thread thread = {.registers = registers_of(saved)};
	const struct jvm *state = (struct jvm *)jvm;

	saved[REG_EFL] = is_tracing ? saved[REG_EFL] | TRAP_FLAG : saved[REG_EFL] & ~TRAP_FLAG;
	/* Native code may be inside malloc(), which the reader calls. */
	if (thread.registers.pc < state->code_start || thread.registers.pc >= state->code_end)
		return;
	hotspot_reader.begin_pause(jvm);
	count_stack(&thread);
}

JNIEXPORT void JNICALL Java_Steps_trace(JNIEnv *jni, jclass class, jboolean on)
{
	static struct memory memory = {read_own_memory};
	static struct runtime_target target = {&memory, &architecture_x86_64, find_symbol,
					       list_no_symbols, no_region};
	struct problem problem = {""};

	is_tracing = on;
	if (on) {
		if (!jvm && !(jvm = hotspot_reader.detect(&target, &problem)))
			(*jni)->FatalError(jni, problem.text);
		sigaction(SIGTRAP,
			  &(struct sigaction){.sa_sigaction = stepped, .sa_flags = SA_SIGINFO},
			  NULL);
		raise(SIGTRAP);
	}
	for (uint32_t i = 0; !on && i < intern_count(&stacks); i++) {
		long *count = intern_value(&stacks, i);

		if (*count)
			printf("%ld\t%s\n", *count, (const char *)intern_key(&stacks, i));
		*count = 0;
	}
	fflush(stdout);
}
/* NOLINTEND(misc-unused-parameters) */
