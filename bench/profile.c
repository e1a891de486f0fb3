/* Measures the time that the profiler takes from a program, beside perf record with DWARF stacks.
 *
 * A slowdown of under 1% drowns in the noise of two timings. So the program does nothing but read
 * the clock, under a stack of JIT frames, and adds up the gaps. */
#include "bench/chain.h"
#include "jitreg/profile-format.h"

enum { RUNS = 3, SLICES = 25, DEEPEST = 200 };

/* A shorter gap is the loop itself, and a longer one another process. */
static const double shortest_gap = 300, longest_gap = 200e3, duration = 1e9;
static const char path[] = "bench-profile.data";

static double stolen_share, other_threads_share;
static int depth;
static int is_profiled;

static double cpu_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double other_threads_ns(void)
{
	return cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns(CLOCK_THREAD_CPUTIME_ID);
}

static double watch_one_slice(void)
{
	double last = now_ns(), ran = 0, stolen = 0;

	while (ran < duration / SLICES) {
		double now = now_ns(), gap = now - last;

		ran += gap < longest_gap ? gap : 0;
		stolen += gap > shortest_gap && gap < longest_gap ? gap : 0;
		last = now;
	}
	return stolen / ran;
}

static int compare_shares(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* The rest of the machine only ever adds gaps, so a quiet slice is the one to go by. */
static void watch_clock(void *const *rest)
{
	double shares[SLICES], others = other_threads_ns();

	(void)rest;
	for (int i = 0; i < SLICES; i++)
		shares[i] = watch_one_slice();
	qsort(shares, SLICES, sizeof *shares, compare_shares);
	stolen_share = shares[SLICES / 4];
	other_threads_share = (other_threads_ns() - others) / duration;
}

static void run_chain(void)
{
	char *links = map_links(DEEPEST);
	void *chain[DEEPEST + 1];

	for (int i = 0; i < depth; i++)
		add_link(chain[i] = write_link(links + (size_t)i * LINK_SLOT));
	chain[depth] = watch_clock;
	((link_function *)chain[0])(chain + 1);
}

static double count_samples(void)
{
	FILE *file = fopen(path, "re");
	struct profile_record record;
	double count = 0;

	if (!file)
		abort();
	for (long skip = sizeof(struct profile_header);
	     !fseek(file, skip, SEEK_CUR) && fread(&record, sizeof record, 1, file);
	     skip = (long)(record.size - sizeof record))
		count += record.type == PROFILE_SAMPLE;
	fclose(file);
	return count;
}

static void run(double *figures)
{
	unlink(path);
	if (is_profiled && jitreg_profile_start(path, 1000))
		abort();
	run_chain();
	figures[0] = stolen_share;
	figures[1] = other_threads_share;
	figures[2] = is_profiled && !jitreg_profile_stop() ? count_samples() : 0;
	unlink(path);
}

/* Negative if perf cannot record here. */
static double stolen_by_perf(const char *self)
{
	char digits[16], line[64];
	double least = -1;
	int ends[2];

	snprintf(digits, sizeof digits, "%d", depth);
	for (int done = 0; done < RUNS && !pipe(ends); done++) {
		if (!fork()) {
			dup2(ends[1], STDOUT_FILENO);
			execlp("perf", "perf", "record", "-qNB", "-e", "cpu-clock", "-F", "1000",
			       "--call-graph", "dwarf", "-o", path, self, digits, NULL);
			_exit(1);
		}
		close(ends[1]);
		memset(line, 0, sizeof line);
		if (read(ends[0], line, sizeof line - 1) > 0 &&
		    (least < 0 || strtod(line, NULL) < least))
			least = strtod(line, NULL);
		close(ends[0]);
		wait(NULL);
		unlink(path);
	}
	return least;
}

int main(int argc, char **argv)
{
	static const int depths[] = {20, DEEPEST};
	double plain[FIGURES], profiled[FIGURES];

	depth = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
	if (argc > 1) {
		run_chain();
		return printf("%f\n", stolen_share) < 0;
	}
	least_in_children(run, RUNS, plain);
	is_profiled = 1;
	printf("At 1 kHz     slowdown  own thread  stacks/s  a stack  for 1000/s     perf  "
	       "ratio\n");
	for (size_t i = 0; i < COUNT_OF(depths); i++) {
		fflush(stdout);
		depth = depths[i];
		least_in_children(run, RUNS, profiled);

		double ours = 100 * (profiled[0] - plain[0]), stacks = profiled[2];
		double theirs = stolen_by_perf(argv[0]);

		printf("%3d frames  %8.2f%% %10.2f%% %9.0f %5.1f us %10.2f%%", depth, ours,
		       100 * profiled[1], stacks, ours * 1e4 / stacks, ours * 1000 / stacks);
		if (theirs >= 0)
			printf(" %7.2f%% %5.1fx", 100 * (theirs - plain[0]),
			       100 * (theirs - plain[0]) / ours);
		printf("\n");
	}
	return 0;
}
