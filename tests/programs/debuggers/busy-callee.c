/* A JIT frame, "target", whose callee adds and frees code or has another thread do so.
 *
 *	busy-callee callee|thread|spin|spin-in-thread BEFORE AFTER ADDED [inside]
 *
 * BEFORE and AFTER functions are added around target, and ADDED in each call. Every fourth of those
 * is freed again. With "inside", the callee also frees target's neighbour. With "spin", the callee
 * keeps running while the other thread works. With "spin-in-thread" it is not in the first one.
 *
 * Built with WAIT_IN_A_CHANGE, it waits for a debugger while the library first plans new images for
 * the callee. */
#include "jit.h"
#include "stop-clock.h"

#include <pthread.h>

static char *arena, *neighbour;
static int count, added, in_thread, spins;

/* It lies between a thread's descriptor and its frames, and looks like the end of its stack. */
_Thread_local char unused_variable[1 << 18];

static void add_some(int more)
{
	for (; more; more--, count++)
		add_numbered(arena + (size_t)count * SLOT_SIZE, 100 + count);
}

#ifdef WAIT_IN_A_CHANGE
static _Thread_local int must_wait;
void *__libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier) */

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) void *malloc(size_t size)
{
	if (must_wait) {
		must_wait = 0;
		invite_a_debugger();
		getchar();
	}
	return __libc_malloc(size);
}
#endif

static void *work(void *unused)
{
#ifdef WAIT_IN_A_CHANGE
	must_wait = count < added;
#endif
	if (neighbour)
		check(jitreg_remove(neighbour));
	neighbour = NULL;
	for (int i = 0; i < added; i++) {
		add_some(1);
		if (i % 4 == 3)
			check(jitreg_remove(arena + (size_t)(count - 2) * SLOT_SIZE));
	}
	return unused;
}

static NOINLINE long callee(long x)
{
	pthread_t thread;

	if (!in_thread) {
		work(NULL);
		return x;
	}
	if (pthread_create(&thread, NULL, work, NULL))
		abort();
	while ((spins ? pthread_tryjoin_np : pthread_join)(thread, NULL))
		continue;
	return x;
}

static NOINLINE char *add_target(void)
{
	static const struct jitreg_location in_frame = {AT_CALL, CODE_SIZE, JITREG_PLACE_FRAME, 0,
							X_SLOT};
	static const struct jitreg_variable kept = {
		.name = "kept", .locations = &in_frame, .location_count = 1};
	char *start = arena + (size_t)count++ * SLOT_SIZE;
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(start, "target", 1, positions);

	code.variables = &kept;
	code.variable_count = 1;
	write_function(start, 7);
	check(jitreg_add(&code));
	return start;
}

static NOINLINE long enter(function_t function)
{
	return function(callee, 35) + 1;
}

static void *call_target(void *target)
{
	long total = 0;

	for (int call = 0; call < 4; call++)
		total += enter((function_t)target);
	exit(total != 4L * 43);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 5)
		return 2;
	arena = map_code(1 << 24);
	in_thread = strcmp(argv[1], "callee") != 0;
	spins = strstr(argv[1], "spin") != NULL;
	added = atoi(argv[4]);
	add_some(atoi(argv[2]));

	char *target = add_target();

	add_some(atoi(argv[3]));
	neighbour = argc > 5 ? target - SLOT_SIZE : NULL;
	if (getenv("WAIT_FOR_A_DEBUGGER")) {
		invite_a_debugger();
		getchar();
	}
	if (strcmp(argv[1], "spin-in-thread") != 0)
		call_target(target);
	return pthread_create(&thread, NULL, call_target, target) || pthread_join(thread, NULL);
}
