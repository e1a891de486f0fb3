/* Threads add, run, deoptimize and remove code, while another starts and stops profiles.
 * With the argument "fork", it forks during each. */
#include "spin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool is_done;

static void *churn(void *place)
{
	static const struct jitreg_deopt point = {.id = 1, .reason = "churn", .line = 11};
	struct jitreg_code code = describe_spin(write_spin(place), "spin0");

	code.deopts = &point;
	code.deopt_count = 1;
	while (!is_done) {
		check(jitreg_add(&code));
		((void (*)(long))place)(20000);
		for (int i = 0; i < 10; i++)
			check(jitreg_deoptimized(place, 1, NULL));
		check(jitreg_remove(place));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	bool forks = argc > 1 && !strcmp(argv[1], "fork");
	char *memory = map_code(4096);
	pthread_t threads[3];
	int status = 0;

	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_create(&threads[i], NULL, churn, memory + 64 * i);
	for (int i = 0; !status && i < 10; i++) {
		check(jitreg_profile_start(NULL, 10000));
		wait_for_the_profilers_thread();
		usleep(20000);
		if (forks && !fork())
			_exit(jitreg_profile_stop());
		if (forks)
			wait(&status);
		check(jitreg_profile_stop());
	}
	is_done = 1;
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);
	return status != 0;
}
