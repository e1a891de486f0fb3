/* Generated code for perf to sample: "dense", with no slack between functions; "reused", which
 * moves and replaces them; "endless", which prints "ready" first; or "forked", where a child runs
 * its parent's. */
#include "spin.h"

#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char *memory = map_code(4096);

	if (argc > 1 && !strcmp(argv[1], "dense")) {
		run_dense(memory);
	} else if (argc > 1 && !strcmp(argv[1], "reused")) {
		run_moved_and_reused(memory);
	} else if (argc > 1 && !strcmp(argv[1], "endless")) {
		add_spin(memory, 0);
		puts("ready");
		fflush(stdout);
		burn(memory, 60000);
	} else {
		add_spin(memory, 0);
		if (!fork()) {
			run_spin(memory, 0);
			_exit(0);
		}
		run_spin(add_spin(memory, 1), 1);
		wait(NULL);
	}
	return 0;
}
