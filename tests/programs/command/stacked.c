/* Stacks for jitreg stack. Each scenario says "ready" and waits on its input, or with a second
 * argument "crash" dumps core at the same place. */
/* NOLINTBEGIN(misc-no-recursion, clang-analyzer-unix.Vfork): these are
 * the stacks that it is there to make. */
#include "jit.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static bool crashes;
static function_t outer, inner;
static sem_t started;

static NOINLINE long rest(long x)
{
	char byte;

	if (crashes)
		abort();
	invite_a_debugger();
	return read(0, &byte, 1) + x; /* in rest */
}

static inline __attribute__((always_inline)) long inlined_helper(long x)
{
	return rest(x) + 1; /* in inlined_helper */
}

static NOINLINE void on_signal(int number)
{
	exit(inlined_helper(number) < 0); /* in on_signal */
}

static NOINLINE long interrupt(long x)
{
	return raise(SIGUSR1) + x;
}

static NOINLINE long between(long x)
{
	return inner(interrupt, x);
}

static NOINLINE void *idle(void *name)
{
	pthread_setname_np(pthread_self(), name);
	sem_post(&started);
	for (;;)
		pause();
	return NULL;
}

static void start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument) != 0)
		abort();
	sem_wait(&started);
}

static void mixed(void)
{
	static const struct jitreg_inline inlines[] = {
		{.name = "total", .file = "cart.js", .line = 3, .call_line = 44, .call_column = 9}};
	static const struct jitreg_position positions[] = {{.line = 5, .column = 2, .inlined = 1}};
	char *arena = map_code(4096);
	struct jitreg_position room[4];
	struct jitreg_code code = describe_function(arena, getenv("NAME") ?: "checkout", 40, room);

	write_function(arena, 0);
	code.kind = JITREG_KIND_OPTIMIZED;
	code.inlines = inlines;
	code.positions = positions;
	code.inline_count = code.position_count = 1;
	check(jitreg_add(&code));
	inner = (function_t)arena;
	outer = add_numbered(arena + SLOT_SIZE, 0);
	start(idle, "idle one");
	start(idle, "idle\x1b[2Jtwo");
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	outer(between, 0);
}

static void unregistered(void)
{
	char *code = map_code(4096);

	write_function(code, 0);
	if (getenv("PERF_MAP")) {
		char path[64];

		snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());

		FILE *map = fopen(path, "wx");

		fprintf(map, "%lx %x py::handler:/srv/app.py\n", (long)code, CODE_SIZE);
		fclose(map);
	}
	((function_t)code)(rest, 0);
}

static long descend(long depth);

static NOINLINE long ascend(long depth)
{
	return (depth ? descend(depth - 1) : rest(0)) + 1;
}

static NOINLINE long descend(long depth)
{
	return ascend(depth) + 1;
}

static NOINLINE void *survive(void *first)
{
	sem_post(&started);
	pthread_join((pthread_t)first, NULL);
	exit(rest(0) < 0);
}

/* The parent of a vfork() cannot be stopped until its child has ended, here at the input's end. */
static void *hold_up(void *unused)
{
	sem_post(&started);
	if (vfork() == 0) {
		char byte;

		_exit(write(1, "ready\n", 6) + read(0, &byte, 1) < 0);
	}
	puts("released");
	exit(0);
	return unused;
}

static volatile sig_atomic_t signal_count;

static void count_signal(int number)
{
	signal_count += number > 0;
}

/* It is about to get a signal at almost any moment, and must get each. */
static void signal_itself(void)
{
	signal(SIGUSR1, count_signal);
	start(idle, "idle");
	invite_a_debugger();
	for (;;) {
		signal_count = 0;
		raise(SIGUSR1);
		if (signal_count != 1)
			exit(3);
	}
}

static void wait_for_input(void)
{
	struct epoll_event event = {.events = EPOLLIN};
	int waiter = epoll_create1(0);

	epoll_ctl(waiter, EPOLL_CTL_ADD, 0, &event);
	invite_a_debugger();
	printf("%d\n", epoll_wait(waiter, &event, 1, -1));
}

int main(int argc, char **argv)
{
	const char *scenario = argv[1];

	crashes = argc > 2;
	sem_init(&started, 0, 0);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (strcmp(scenario, "mixed") == 0) {
		mixed(); /* in main */
	} else if (strcmp(scenario, "unregistered") == 0) {
		unregistered();
	} else if (strcmp(scenario, "faulty") == 0) {
		add_numbered(map_code(4096), 1)(NULL, 0);
	} else if (strcmp(scenario, "deep") == 0) {
		descend(1000);
	} else if (strcmp(scenario, "leaderless") == 0) {
		start(survive, (void *)pthread_self());
		pthread_exit(NULL);
	} else if (strcmp(scenario, "held") == 0) {
		start(hold_up, NULL);
		idle("first");
	} else if (strcmp(scenario, "signals") == 0) {
		signal_itself();
	} else if (strcmp(scenario, "epoll") == 0) {
		wait_for_input();
	} else {
		((function_t)dlsym(dlopen(scenario, RTLD_NOW), "relay"))(rest, 0);
	}
	return 0;
}
/* NOLINTEND(misc-no-recursion, clang-analyzer-unix.Vfork) */
