/* Several threads add, move and remove code in one arena, each in every fourth slot.
 *
 *	threads race|fork|crash|endless
 *
 * "fork" forks meanwhile, and each child registers code. The last two are for a debugger to look at
 * in the middle of it: f1 to f4 are in the slots from `kept` on all the time. */
#include "jit.h"

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, SLOTS = 2000 };

static char *arena;
static long changes = 20000;
static pthread_barrier_t started;
char *volatile kept;

static char *slot_of(long thread, long slot)
{
	return arena + (slot * THREADS + thread) * SLOT_SIZE;
}

static void *churn(void *argument)
{
	long thread = (long)argument;
	unsigned seed = (unsigned)thread;
	char used[SLOTS] = {0};

	add_numbered(slot_of(thread, SLOTS / 2), 1 + (int)thread);
	pthread_barrier_wait(&started);
	for (long i = 0; i != changes; i++) {
		int from = rand_r(&seed) % SLOTS;
		int to = rand_r(&seed) % SLOTS;

		if (from == SLOTS / 2 || to == SLOTS / 2)
			continue;
		if (!used[from]) {
			if (jitreg_remove(slot_of(thread, from)) != -ENOENT ||
			    !strstr(jitreg_last_error(), "no registered code"))
				abort();
			add_numbered(slot_of(thread, from), 100 + from);
		} else if (to % 2) {
			check(jitreg_remove(slot_of(thread, from)));
		} else {
			check(jitreg_will_move(slot_of(thread, from)));
			check(jitreg_move(slot_of(thread, from), slot_of(thread, to)));
			used[from] = 0;
			used[to] = 1;
			continue;
		}
		used[from] = !used[from];
	}
	for (int slot = 0; slot < SLOTS; slot++)
		if ((jitreg_remove(slot_of(thread, slot)) == 0) !=
		    (used[slot] || slot == SLOTS / 2))
			abort();
	return NULL;
}

static void fork_and_register(void)
{
	int status;

	if (!fork()) {
		alarm(60); /* Ends a deadlock. */
		check(jitreg_remove(slot_of(0, SLOTS / 2)));
		for (int slot = 0; slot < 100; slot++)
			add_numbered(slot_of(1, slot), slot);
		_exit(0);
	}
	if (wait(&status) < 0 || status)
		exit(1);
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "race";
	pthread_t threads[THREADS];

	arena = map_code((size_t)THREADS * SLOTS * SLOT_SIZE);
	kept = slot_of(0, SLOTS / 2);
	changes = strcmp(scenario, "race") ? -1 : changes;
	pthread_barrier_init(&started, NULL, THREADS + 1);
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, churn, (void *)i);
	pthread_barrier_wait(&started);
	if (!strcmp(scenario, "fork")) {
		for (int i = 0; i < 100; i++)
			fork_and_register();
		_exit(0);
	}
	if (!strcmp(scenario, "crash")) {
		usleep(50000);
		abort();
	}
	invite_a_debugger();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
