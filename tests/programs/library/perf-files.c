/* Runs the scenario that its argument names, for the perf map and the jitdump. */
#include "resident.h"
#include "spin.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BOTH = JITREG_OUTPUT_PERFMAP | JITREG_OUTPUT_JITDUMP, MANY = 5000 };

static void add_range(char *memory, int first, int end)
{
	for (int i = first; i < end; i++)
		add_numbered(memory + (size_t)i * SLOT_SIZE, i);
}

static void wait_for_the_test(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

static void late(char *memory)
{
	add_range(memory, 0, 3);
	check(jitreg_remove(memory + SLOT_SIZE));
	check(jitreg_enable(BOTH));
	add_range(memory, 3, 4);
}

static void killed(char *memory)
{
	add_range(memory, 0, MANY);
	raise(SIGKILL);
}

static void fork_and_add(char *memory)
{
	add_range(memory, 0, 2);

	pid_t child = fork();

	if (!child) {
		add_range(memory, 2, 3);
		exit(0);
	}
	waitpid(child, NULL, 0);
	add_range(memory, 3, 4);
	printf("%d\n", child);
}

static void execute_again(char *memory)
{
	add_range(memory, 10, 12);
	execl("/proc/self/exe", "again", "late", NULL);
}

static void enable_twice(char *memory)
{
	add_range(memory, 0, 1);
	for (int i = 0; i < 2; i++) {
		wait_for_the_test();
		puts(jitreg_enable(BOTH) ? jitreg_last_error() : "enabled");
	}
}

static void pause_between_adds(char *memory)
{
	add_range(memory, 0, 200);
	wait_for_the_test();
	add_range(memory, 200, MANY);
}

/* Another runtime in the process, which has the map open in the mode that $MODE gives. */
static void share_the_map(char *memory)
{
	char path[32];

	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	if (getenv("WE_ARE_FIRST"))
		add_range(memory, 0, 1);

	FILE *theirs = fopen(path, getenv("MODE"));

	for (int i = !!getenv("WE_ARE_FIRST"); i < 3; i++) {
		fprintf(theirs, "%x 1 theirs%d\n", 0x1000 + i, i);
		fflush(theirs);
		add_range(memory, i, i + 1);
	}
	fclose(theirs);
}

/* Prints the memory that a million functions take, beyond what the first quarter took. */
static void churn(char *memory)
{
	enum { BATCH = 1000, BATCHES = 1000 };
	static struct jitreg_code codes[BATCH];
	long before = 0;

	for (long round = 0; round < BATCHES; round++) {
		for (long i = 0; i < BATCH; i++) {
			((long *)memory)[i] = round * BATCH + i;
			codes[i] = (struct jitreg_code){
				.start = memory + 8 * i, .size = 8, .name = "f"};
		}
		check(jitreg_add_many(codes, BATCH));
		before = round == BATCHES / 4 ? resident_kib() : before;
	}
	printf("%ld\n", resident_kib() - before);
}

static void many(char *memory)
{
	add_range(memory, 0, MANY);
}

static void limited(char *memory)
{
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){70000, 70000});
	many(memory);
}

static void reuse_descriptors(char *memory)
{
	add_range(memory, 0, 1);
	for (int fd = 3; fd < 32; fd++)
		close(fd);
	for (int fd = 3; fd < 32; fd++)
		open("own", O_CREAT | O_RDWR, 0600);
	add_range(memory, 1, MANY);
	for (int fd = 3; fd < 32; fd++)
		if (close(fd))
			abort();
}

static void odd_functions(char *memory)
{
	static char long_name[65536];
	const char *names[] = {"two\nlines", "f", "a \"b\"; \xff", long_name};
	struct jitreg_code code = {.size = 16};

	memset(long_name, 'n', sizeof long_name - 1);
	memset(memory, 0xaa, 4096);
	mprotect(memory + 4096, 4096, PROT_NONE);
	for (size_t i = 0; i < COUNT(names); i++) {
		code.start = memory + 4096 - 24 + 16 * i;
		code.name = names[i];
		code.bytes = i == 3 ? "sixteen bytes..." : NULL;
		check(jitreg_add(&code));
	}
}

static void leave_no_slack(char *memory)
{
	struct jitreg_code code = {.size = 16};

	printf("%td ", jitreg_perf_slack(&code));
	code.unwind = JITREG_UNWIND_TRAILER;
	printf("%d %s\n", jitreg_perf_slack(&code) == -EINVAL, jitreg_last_error());
	(void)memory;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char *memory);
	} scenarios[] = {
		{"spaced", run_spaced},
		{"dense", run_dense},
		{"reused", run_moved_and_reused},
		{"late", late},
		{"killed", killed},
		{"fork", fork_and_add},
		{"exec", execute_again},
		{"enable", enable_twice},
		{"pause", pause_between_adds},
		{"many", many},
		{"share", share_the_map},
		{"churn", churn},
		{"limited", limited},
		{"descriptors", reuse_descriptors},
		{"odd", odd_functions},
		{"slack", leave_no_slack},
	};

	for (size_t i = 0; argc == 2 && i < COUNT(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		scenarios[i].run(map_code((size_t)MANY * SLOT_SIZE));
		return stop_here(0) ? 1 : 0;
	}
	return 2;
}
