/* Uses the library while a seccomp filter ends the process for any system call that is not listed.
 *
 *	filtered plain|sandboxed|walking NUMBER...
 *
 * The last two also walk stacks. $JITREG turns outputs on, under the filter too. */
#include "jit.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FUNCTIONS = 10000, NO_SECCOMP = 77 };
enum { STARTED = 1, FILTERED, DONE, NEVER };

static char *arena;
static atomic_int stage;
static int walks;

static void allow_only(char **numbers)
{
	static struct sock_filter filter[256] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
	unsigned short count = 1;

	for (; *numbers; numbers++) {
		filter[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
							       strtoul(*numbers, NULL, 10), 0, 1);
		filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	}
	filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
		    &(struct sock_fprog){count, filter}))
		exit(NO_SECCOMP);
}

static long walk(long x)
{
	void *pcs[16];

	if (walks && jitreg_backtrace(pcs, 16, NULL) < 4)
		_exit(3);
	return x;
}

static void change_code(char *memory)
{
	static const struct jitreg_deopt point = {.id = 1, .reason = "why"};
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(memory, "inferred", 1, positions);

	for (long i = 0; i < FUNCTIONS; i++)
		add_numbered(memory + i * 7919 % FUNCTIONS * SLOT_SIZE, (int)i)(walk, 0);
	code.unwind = JITREG_UNWIND_INFER;
	code.steps = NULL;
	code.step_count = 0;
	code.deopts = &point;
	code.deopt_count = 1;
	check(jitreg_add(&code));
	check(jitreg_deoptimized(memory, 1, NULL));
	check(jitreg_add_source("<eval>", "text", 4));
	for (long i = 0; i < FUNCTIONS; i += 2) {
		check(jitreg_will_move(memory + i * SLOT_SIZE));
		check(jitreg_move(memory + i * SLOT_SIZE, memory + (FUNCTIONS + i) * SLOT_SIZE));
	}
	check(jitreg_remove_range(memory, 2L * FUNCTIONS * SLOT_SIZE));
}

/* With futex alone. */
static void wait_for(int wanted)
{
	for (int seen; (seen = stage) < wanted;)
		syscall(SYS_futex, &stage, FUTEX_WAIT, seen, NULL);
}

static void reach(int next)
{
	stage = next;
	syscall(SYS_futex, &stage, FUTEX_WAKE, 1);
}

static void *change_too(void *memory)
{
	reach(STARTED);
	wait_for(FILTERED);
	change_code(memory);
	reach(DONE);
	wait_for(NEVER);
	return NULL;
}

int main(int argc, char **argv)
{
	int is_sandboxed = argc > 1 && !strcmp(argv[1], "sandboxed");
	pthread_t thread;

	walks = argc > 1 && strcmp(argv[1], "plain") != 0;
	arena = map_code(4L * FUNCTIONS * SLOT_SIZE);
	pthread_create(&thread, NULL, change_too, arena + 2L * FUNCTIONS * SLOT_SIZE);
	wait_for(STARTED);
	if (is_sandboxed)
		jitreg_sandbox();
	allow_only(argv + 2);
	reach(FILTERED);
	change_code(arena);
	wait_for(DONE);
	if (is_sandboxed && (jitreg_enable(JITREG_OUTPUT_PERFMAP) != -EPERM ||
			     jitreg_profile_start(NULL, 0) != -EPERM))
		return 4;
	return (int)stop_here(0);
}
