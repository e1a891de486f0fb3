/* Measures the time that the profiler takes from a program, beside perf record with DWARF stacks.
 *
 * A slowdown of under 1% drowns in the noise of two timings. So the program does nothing but read
 * the clock, under a stack of JIT frames, and adds up the gaps, with a profiler on and off by
 * turns.
 *
 * It also times jitreg_deoptimized() with the profiler on.
 */
#include "dwarfgen/formats/profile.h"
#include "bench/chain.h"

#include <signal.h>

enum { TURNS = 41, DEEPEST = 200 };

/* A shorter gap is the loop itself, and a longer one another process. */
static const double shortest_gap = 300, longest_gap = 100e3, slice = 40e6;
static const char path[] = "bench-profile.data";

static int commands[2], answers[2]; /* Pipes to and from perf. */

static double gaps_in_a_slice(void)
{
	double last = now_ns(), ran = 0, stolen = 0;

	while (ran < slice) {
		double now = now_ns(), gap = now - last;

		ran += gap < longest_gap ? gap : 0;
		stolen += gap > shortest_gap && gap < longest_gap ? gap : 0;
		last = now;
	}
	return 100 * stolen / ran;
}

static int compare_numbers(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* In percent. Negative if the profiler does not work. */
static double median_slowdown(bool (*turn)(bool on))
{
	double differences[TURNS];

	for (int i = 0; i < TURNS; i++) {
		double plain = gaps_in_a_slice();

		if (!turn(true))
			return -1;
		differences[i] = gaps_in_a_slice() - plain;
		turn(false);
	}
	qsort(differences, TURNS, sizeof *differences, compare_numbers);
	return differences[TURNS / 2];
}

static bool turn_ours(bool on)
{
	unlink(path);
	if (!on)
		return !jitreg_profile_stop();
	if (jitreg_profile_start(path, 1000))
		return false;
	usleep(100000); /* Until its thread has settled. */
	return true;
}

static bool turn_perf(bool on)
{
	char answer[8];

	return dprintf(commands[1], on ? "enable\n" : "disable\n") > 0 &&
	       read(answers[0], answer, sizeof answer) > 0;
}

static double slowdown_by_perf(void)
{
	char control[32], pid[16];

	if (pipe(commands) || pipe(answers))
		abort();
	snprintf(control, sizeof control, "fd:%d,%d", commands[0], answers[1]);
	snprintf(pid, sizeof pid, "%d", getpid());

	pid_t perf = fork();

	if (!perf) {
		execlp("perf", "perf", "record", "-qNB", "-e", "cpu-clock", "-F", "1000", "-D",
		       "-1", "--call-graph", "dwarf", "--control", control, "-o", path, "-p", pid,
		       NULL);
		_exit(1);
	}
	close(answers[1]);

	double slowdown = perf < 0 ? -1 : median_slowdown(turn_perf);

	if (perf > 0 && !kill(perf, SIGINT))
		waitpid(perf, NULL, 0);
	unlink(path);
	return slowdown;
}

static double cpu_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double count_samples(void)
{
	FILE *file = fopen(path, "re");
	struct profile_record record;
	double count = 0;

	if (!file)
		abort();
	for (long skip = sizeof(struct profile_header);
	     !fseek(file, skip, SEEK_CUR) && fread(&record, sizeof record, 1, file) && record.size;
	     skip = (long)(record.size - sizeof record))
		count += record.type == PROFILE_SAMPLE;
	fclose(file);
	return count;
}

static void print_figures(void *const *rest)
{
	double ours = median_slowdown(turn_ours);

	(void)rest;
	if (!turn_ours(true))
		abort();

	double all = cpu_ns(CLOCK_PROCESS_CPUTIME_ID), own = cpu_ns(CLOCK_THREAD_CPUTIME_ID);

	for (int i = 0; i < TURNS; i++)
		gaps_in_a_slice();
	all = cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - all;
	own = cpu_ns(CLOCK_THREAD_CPUTIME_ID) - own;

	double rate = count_samples() * 1e9 / own;

	turn_ours(false);

	double theirs = slowdown_by_perf();

	printf(" %8.2f%% %10.2f%% %9.0f %10.2f%%", ours, 100 * (all - own) / own, rate,
	       ours * 1000 / rate);
	if (theirs >= 0)
		printf(" %7.2f%% %5.1fx", theirs, theirs / (ours * 1000 / rate));
	printf("\n");
}

/* CPU time of the whole process, so the profiler's own thread counts too. */
static void time_deopts(void *const *rest)
{
	enum { EVENTS = 1 << 23, ORDER = 1 << 16, POINTS_IN_CODE = 20, MOST_POINTS = 4000 };
	static const uint32_t point_counts[] = {1, 100, 1000, MOST_POINTS};
	static char code[MOST_POINTS / POINTS_IN_CODE][256];
	static uint32_t order[ORDER];
	struct jitreg_deopt points[POINTS_IN_CODE];

	(void)rest;
	for (uint32_t i = 0; i < POINTS_IN_CODE; i++)
		points[i] = (struct jitreg_deopt){.id = i, .offset = i, .reason = "trace exit"};
	for (size_t i = 0; i < COUNT_OF(code); i++)
		if (jitreg_add(&(struct jitreg_code){.start = code[i],
						     .size = sizeof code[i],
						     .name = "trace",
						     .deopts = points,
						     .deopt_count = POINTS_IN_CODE}))
			abort();
	for (size_t row = 0; row < COUNT_OF(point_counts); row++) {
		for (size_t i = 0; i < ORDER; i++)
			order[i] = random_below(point_counts[row]);
		if (!turn_ours(true))
			abort();

		double start = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);

		for (size_t i = 0; i < EVENTS; i++)
			jitreg_deoptimized(code[order[i % ORDER] / POINTS_IN_CODE],
					   order[i % ORDER] % POINTS_IN_CODE, NULL);
		turn_ours(false);
		printf("A deopt under 20 frames, among %4u points: %5.1f ns\n", point_counts[row],
		       (cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / EVENTS);
	}
}

int main(void)
{
	static const int depths[] = {20, DEEPEST};
	char *links = map_links(DEEPEST);
	void *chain[DEEPEST + 1];

	for (int i = 0; i < DEEPEST; i++)
		add_link(chain[i] = write_link(links + (size_t)i * LINK_SLOT));
	chain[DEEPEST] = time_deopts;
	((link_function *)chain[DEEPEST - depths[0]])(chain + DEEPEST - depths[0] + 1);
	chain[DEEPEST] = print_figures;
	printf("At 1 kHz    slowdown  own thread  stacks/s  for 1000/s     perf  ratio\n");
	for (size_t i = 0; i < COUNT_OF(depths); i++) {
		void **first = chain + DEEPEST - depths[i];

		printf("%3d frames", depths[i]);
		fflush(stdout);
		((link_function *)*first)(first + 1);
	}
	return 0;
}
