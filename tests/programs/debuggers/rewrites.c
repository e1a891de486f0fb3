/* Changes f, which has a breakpoint, in the way that the argument names. It exits with 0 if the
 * code then computes what it should. */
#include "jit.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

static char *slots;

static void add(char *at, const char *name, uint32_t line)
{
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(at, name, line, positions);

	check(jitreg_add(&code));
}

/* Other instructions from the first byte on: a jump to the next slot. */
static void write_jump(char *at)
{
#if defined(__x86_64__)
	const uint8_t jump[] = {0xeb, SLOT_SIZE - 2};
#elif defined(__aarch64__)
	const uint32_t jump[] = {0x14000000 + SLOT_SIZE / 4};
#else
	const uint32_t jump[] = {0x0400006f};
#endif

	memcpy(at, jump, sizeof jump);
	__builtin___clear_cache(at, at + sizeof jump);
}

static void forbid_reading_processes(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}))
		abort();
}

static long add_many(long argument)
{
	stop_here(0);
	for (int i = 2; i < 600; i++)
		add_numbered(slots + i * SLOT_SIZE, i);
	add(slots, "f", 10); /* Its image is replaced while it has a frame. */
	return argument;
}

static void add_below_generated_code(void)
{
	((function_t)slots)(add_many, 1);
	exit(0);
}

static void add_on_a_fiber(void)
{
	static char stack[1 << 18];
	ucontext_t fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	makecontext(&fiber, add_below_generated_code, 0);
	setcontext(&fiber);
}

int main(int count, char **arguments)
{
	const char *way = count > 1 ? arguments[1] : "";

	slots = map_code(1024 * SLOT_SIZE);
	write_function(slots, 1);
	write_function(slots + SLOT_SIZE, 2);
	add(slots, "f", 10);
	add(slots + SLOT_SIZE, "g", 50);
	stop_here(0);
	if (!strcmp(way, "patch")) {
		check(jitreg_will_patch(slots, 4));
		write_jump(slots);
		check(jitreg_patched(slots, 4));
	} else if (!strcmp(way, "add-again")) {
		write_jump(slots);
		add(slots, "f", 10);
	} else if (!strcmp(way, "reuse")) {
		check(jitreg_remove(slots));
		write_jump(slots);
		add(slots, "h", 90);
	} else {
		forbid_reading_processes();
		add_on_a_fiber();
	}
	stop_here(0);
	return ((function_t)slots)(labs, 1) != 3;
}
