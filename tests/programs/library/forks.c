/* Forks in the ways that real programs do. An alarm ends any deadlock. */
#include "spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char *memory;
static pthread_mutex_t code_lock = PTHREAD_MUTEX_INITIALIZER;

static void wait_for(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child || status)
		_exit(3);
}

static void lock_code(void)
{
	pthread_mutex_lock(&code_lock);
}

static void unlock_code(void)
{
	if (memory)
		add_numbered(memory, 0); /* A handler may call the library too. */
	pthread_mutex_unlock(&code_lock);
}

/* With -DEARLY, the program's handlers are older than those of the static library. */
#ifdef EARLY
__attribute__((constructor(101)))
#endif
static void
guard_code_lock(void)
{
	static bool is_guarded;

	if (!is_guarded)
		is_guarded = !pthread_atfork(lock_code, unlock_code, unlock_code);
}

static void *compile(void *takes_lock)
{
	for (int i = 0;; i++, sched_yield()) {
		if (takes_lock)
			lock_code();
		for (int k = 0; k < 20; k++)
			add_numbered(memory + (size_t)SLOT_SIZE * (1 + (i * 20 + k) % 999), k);
		if (takes_lock)
			pthread_mutex_unlock(&code_lock);
		usleep(50);
	}
	return NULL;
}

static void fork_beside_own_lock(void)
{
	pthread_t thread;

	guard_code_lock();
	pthread_create(&thread, NULL, compile, &code_lock);
	if (!getenv("ONE_COMPILER"))
		pthread_create(&thread, NULL, compile, NULL);
	for (int i = 0; i < (getenv("ONE_COMPILER") ? 10 : 200); i++) {
		pid_t child = fork();

		if (!child) {
			alarm(60);
			for (int k = 0; k < 1000; k++)
				add_numbered(memory + (size_t)SLOT_SIZE * k, k);
			_exit(0);
		}
		wait_for(child);
	}
	_exit(0);
}

/* Prints how often the thread has slept in one fork. */
static void count_sleeps(void)
{
	struct rusage before, after;

	guard_code_lock();
	getrusage(RUSAGE_THREAD, &before);

	pid_t child = fork();

	if (!child)
		_exit(0);
	getrusage(RUSAGE_THREAD, &after);
	wait_for(child);
	printf("%ld\n", after.ru_nvcsw - before.ru_nvcsw);
}

static volatile sig_atomic_t forks, is_child;

static void fork_in_handler(int signal)
{
	pid_t child = is_child ? -1 : fork();

	(void)signal;
	is_child = child <= 0;
	if (child > 0) {
		wait_for(child);
		forks++;
	}
}

/* Each child goes on with the add that was interrupted, and adds one more. Prints the number of
 * functions that the parent has added. */
static void fork_from_signals(void)
{
	struct sigaction action = {.sa_handler = fork_in_handler, .sa_flags = SA_RESTART};
	int count = 0;

	add_numbered(memory, count++);
	sigaction(SIGVTALRM, &action, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
	while (forks < 20 && !is_child)
		add_numbered(memory, count++);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
	if (is_child) {
		add_spin(memory + SLOT_SIZE, 0);
		_exit(0);
	}
	printf("%d\n", count);
}

static void fork_and_execute(void)
{
	add_numbered(memory, 0);
	for (int i = 0; i < 5; i++) {
		pid_t child = fork();

		if (!child)
			execlp("true", "true", NULL);
		wait_for(child);
		printf("%d\n", child);
	}
}

/* The child never calls the library, and works until its input is closed. */
static void fork_a_worker(void)
{
	add_spin(memory, 0);

	pid_t child = fork();

	if (!child) {
		printf("%d\n", getpid());
		fflush(stdout);
		burn(memory, getenv("IDLE") ? 0 : 200);
		getchar();
		_exit(0);
	}
	wait_for(child);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{"lock", fork_beside_own_lock}, {"sleeps", count_sleeps},
		{"signal", fork_from_signals},	{"exec", fork_and_execute},
		{"worker", fork_a_worker},
	};

	alarm(60);
	memory = map_code(1000 * (size_t)SLOT_SIZE);
	for (size_t i = 0; argc == 2 && i < COUNT(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run();
			return 0;
		}
	}
	return 2;
}
