/* Runs the scenario that its first argument names, for the sampling profiler. */
#include "spin.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char **operands;
static volatile sig_atomic_t signal_count;

static void recompile(char *memory)
{
	struct jitreg_code code = describe_spin(write_spin(memory + 64), "spin0");

	burn(add_spin(memory, 0), 100);
	check(jitreg_remove(memory));
	code.kind = JITREG_KIND_BASELINE;
	check(jitreg_add(&code));
	burn(code.start, 100);
}

static void run_freed_code(char *memory)
{
	check(jitreg_remove(add_spin(memory, 0)));
	add_spin(memory + 64, 1);
	check(jitreg_remove_range(memory, 128));
	burn(memory, 50);
	burn(memory + 64, 50);
}

static void *run_thread(void *code)
{
	check(jitreg_enable(0)); /* Without perf events, a thread has to call the library. */
	burn(code, 300);
	return NULL;
}

static void run_threads(char *memory)
{
	pthread_t threads[3];

	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_create(&threads[i], NULL, run_thread, add_spin(memory + 64 * i, (int)i));
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);
}

static void leave_first_thread(char *memory)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_thread, add_spin(memory, 0));
	pthread_exit(NULL);
}

static void block_signals(char *memory)
{
	sigset_t all;

	sigfillset(&all);
	burn(add_spin(memory, 0), 100);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	burn(add_spin(memory, 1), 300);
	pthread_sigmask(SIG_UNBLOCK, &all, NULL);
}

static void count_signal(int signal)
{
	(void)signal;
	signal_count++;
}

static void use_sigprof(char *memory)
{
	signal(SIGPROF, count_signal);
	setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
	burn(add_spin(memory, 0), 200);
	printf("%d\n", signal_count);
}

static void take_the_signal(char *memory)
{
	signal(SIGURG, count_signal);
	while (access(operands[0], F_OK) != 0)
		usleep(1000);
	burn(add_spin(memory, 0), 50);
	printf("%d\n", jitreg_profile_stop() == -ENOENT);
}

static void say(int result)
{
	puts(result ? jitreg_last_error() : "ok");
}

static void start_and_stop(char *memory)
{
	say(jitreg_profile_stop());
	burn(add_spin(memory, 0), 20);
	say(jitreg_profile_start("first.prof", 10001));
	say(jitreg_profile_start("first.prof", 500));
	say(jitreg_profile_start(NULL, 0));
	burn(memory, 100);
	say(jitreg_profile_stop());
	burn(add_spin(memory, 1), 20);
	say(jitreg_profile_start("first.prof", 0));
	for (int i = 0; i < 2; i++) {
		say(jitreg_enable(JITREG_OUTPUT_PROFILE));
		burn(add_spin(memory, 2 + i), 100);
		say(jitreg_profile_stop());
	}
	signal(SIGURG, count_signal);
	signal(SIGPROF, count_signal);
	say(jitreg_profile_start("last.prof", 0));
	printf("%d\n", signal_count);
}

static void fork_and_run(char *memory)
{
	add_spin(memory, 0);
	wait_for_the_profilers_thread();

	pid_t child = fork();

	burn(child ? add_spin(memory, 1) : memory, 100);
	if (child && waitpid(child, NULL, 0) == child)
		printf("%d\n", child);
}

static void sleep_and_execute(char *memory)
{
	for (int i = 0; i < 50; i++) {
		burn(add_spin(memory, 0), 2);
		if (usleep(1000))
			abort();
	}
	execlp("sh", "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done", NULL);
}

static void fill_the_disk(char *memory)
{
	burn(add_spin(memory, 0), 50);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, 20000});
	for (int i = 0; i < 3000; i++)
		add_spin(memory, i);
	burn(memory, 50);
}

static void open_libraries(char *memory)
{
	for (char **path = operands; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);

		burn(dlsym(library, "entry"), 100);
		dlclose(library);
	}
	(void)memory;
}

static const void *bailing;

static NOINLINE long bail_out(long id)
{
	check(jitreg_deoptimized(bailing, (uint32_t)id, NULL));
	return stop_here(id);
}

static NOINLINE long call_bailing(long id)
{
	return stop_here(((function_t)bailing)(bail_out, id));
}

static void deoptimize(char *memory)
{
	static const struct jitreg_inline inlines[] = {{"middle", "b.js", 20, 0, 12, 3},
						       {"leaf", "c.js", 30, 1, 21, 4}};
	static const struct jitreg_deopt points[] = {
		{7, AT_CALL, JITREG_DEOPT_EAGER, "not a number", 31, 5, 2},
		{9, AT_CALL, JITREG_DEOPT_SOFT, "never ran", 14, 1, 0},
	};
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(memory, "outer", 10, positions);
	function_t caller = add_numbered(memory + 1024, 1);

	code.inlines = inlines;
	code.inline_count = COUNT(inlines);
	code.deopts = points;
	code.deopt_count = COUNT(points);
	write_function(memory, 0);
	write_function(memory + 64, 0);
	for (int i = 0; i < 3; i++) {
		check(jitreg_add(&code));
		bailing = memory;
		caller(call_bailing, 7);
	}
	call_bailing(9);
	check(jitreg_move(memory, bailing = memory + 64));
	call_bailing(9);
}

/* Point n is taken n + 1 times in each round, and the code is replaced half way. */
static void flood_with_deopts(char *memory)
{
	enum { POINTS = 300, ROUNDS = 10 };
	static struct jitreg_deopt points[POINTS];
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(memory, "first", 10, positions);

	for (uint32_t i = 0; i < POINTS; i++)
		points[i] = (struct jitreg_deopt){.id = i, .reason = "exit", .line = i + 1};
	code.deopts = points;
	code.deopt_count = POINTS;
	write_function(memory, 0);
	bailing = memory;
	for (int round = 0; round < 2 * ROUNDS; round++) {
		if (round % ROUNDS == 0)
			check(jitreg_add(&code));
		code.name = "second";
		for (long first = POINTS; first--;)
			for (long id = first; id < POINTS; id++)
				call_bailing(id);
	}
}

static void end_by_signal(char *memory)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	burn(add_spin(memory + 2048, 0), 100);
	deoptimize(memory);
	signal(SIGSEGV, SIG_DFL);
	raise((int)strtol(operands[0], NULL, 10));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char *memory);
	} scenarios[] = {
		{"dense", run_dense},	      {"reused", run_moved_and_reused},
		{"recompiled", recompile},    {"freed", run_freed_code},
		{"threads", run_threads},     {"thread-exit", leave_first_thread},
		{"blocked", block_signals},   {"sigprof", use_sigprof},
		{"sigurg", take_the_signal},  {"calls", start_and_stop},
		{"fork", fork_and_run},	      {"exec", sleep_and_execute},
		{"full", fill_the_disk},      {"libraries", open_libraries},
		{"deopts", deoptimize},	      {"signal", end_by_signal},
		{"flood", flood_with_deopts},
	};

	operands = argv + 2;
	for (size_t i = 0; argc >= 2 && i < COUNT(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		scenarios[i].run(map_code(4096));
		return stop_here(0) ? 1 : 0;
	}
	return 2;
}
