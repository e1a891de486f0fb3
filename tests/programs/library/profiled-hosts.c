/* Programs that a profiler could harm. Each fails if it notices that it is being sampled. */
#include "spin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAINT = 0xab, AREA = 64 << 10, SMALL_STACK = 8 << 10 };

static _Alignas(64) unsigned char area[AREA];
static char *memory;

/* How far down from its top the area has been written to. */
static size_t depth_used(void)
{
	size_t clean = 0;

	while (clean < AREA && area[clean] == PAINT)
		clean++;
	return AREA - clean;
}

static void spin_long(void)
{
	((void (*)(long))memory)(200000000);
}

static void run_on_the_area(void)
{
	ucontext_t outer, green;

	memset(area, PAINT, AREA);
	getcontext(&green);
	green.uc_stack = (stack_t){.ss_sp = area, .ss_size = AREA};
	green.uc_link = &outer;
	makecontext(&green, spin_long, 0);
	swapcontext(&outer, &green);
}

static int run_green_thread(void)
{
	add_spin(memory, 0);
	run_on_the_area();
	return depth_used() > 256;
}

static void *run_without_calling(void *unused)
{
	run_on_the_area();
	return unused;
}

static int run_in_a_stranger(void)
{
	pthread_t thread;

	add_spin(memory, 0);
	pthread_create(&thread, NULL, run_without_calling, NULL);
	pthread_join(thread, NULL);
	return depth_used() > 256;
}

static void spin_in_handler(int signal)
{
	(void)signal;
	((void (*)(long))memory)(100000);
}

static int take_traps(void)
{
	sigaltstack(&(stack_t){.ss_sp = area + AREA - SMALL_STACK, .ss_size = SMALL_STACK}, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){.sa_handler = spin_in_handler, .sa_flags = SA_ONSTACK}, NULL);
	add_spin(memory, 0);
	memset(area, PAINT, AREA);
	raise(SIGUSR1);

	size_t depth = depth_used();

	for (long end = thread_milliseconds() + 150; thread_milliseconds() < end;)
		raise(SIGUSR1);
	return depth_used() != depth;
}

static int set_every_signal(void (*handler)(int))
{
	add_spin(memory, 0);
	for (int number = 1; number < NSIG; number++)
		signal(number, handler);
	burn(memory, 200);
	return 0;
}

static int reset_signals(void)
{
	return set_every_signal(SIG_DFL);
}

static int take_signals(void)
{
	return set_every_signal(_exit);
}

static int run_deep(void)
{
	descend(add_spin(memory, 0), 0, 500);
	return 0;
}

static void *wait_or_run(void *code)
{
	while (!code)
		pause();
	burn(code, 100);
	return NULL;
}

static int run_in_a_crowd(void)
{
	pthread_t threads[8];

	for (int i = 0; i < 200; i++)
		pthread_create(threads, NULL, wait_or_run, NULL);
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_create(&threads[i], NULL, wait_or_run, add_spin(memory + 64 * i, (int)i));
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static int close_libraries(void)
{
	for (long end = thread_milliseconds() + 500; thread_milliseconds() < end;) {
		void *library = dlopen("./one.so", RTLD_NOW);

		((void (*)(long))dlsym(library, "entry"))(20000);
		dlclose(library);
		for (volatile int turns = 20000; turns--;) /* These samples are not lost. */
			continue;
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} scenarios[] = {
		{"green", run_green_thread}, {"stranger", run_in_a_stranger}, {"traps", take_traps},
		{"reset", reset_signals},    {"take", take_signals},	      {"deep", run_deep},
		{"crowd", run_in_a_crowd},   {"closing", close_libraries},
	};

	memory = map_code(4096);
	for (size_t i = 0; argc == 2 && i < COUNT(scenarios); i++)
		if (strcmp(argv[1], scenarios[i].name) == 0)
			return (int)stop_here(scenarios[i].run());
	return 2;
}
