/* Times registration with no debugger, beside the baseline. An argument picks rows by a word. */
#include "bench/code-cache.h"
#include "bench/workload.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { COUNT = 100000, RUNS = 7, NAME_SIZE = 16, PAGE = 4096 };

struct result {
	double ns, bytes; /* For each function. */
};

struct work {
	const char *title;
	uint32_t count;
	long stride;
	int shuffled, threads;
	void (*add)(const void *start, const char *name, uint32_t line);
};

/* Nothing reads the code, so it needs addresses only. */
static const char *const arena = (const char *)0x200000000000;
static const char *chosen_word = "";
static char (*names)[NAME_SIZE];

static void add_realistic(const void *start, const char *name, uint32_t line)
{
	enum { POSITIONS = 50, INLINES = 5, DEOPTS = 10 };
	static const char *const reasons[] = {"wrong map", "not a Smi", "out of bounds"};
	static const struct jitreg_inline inlines[INLINES] = {
		{"total", "cart.js", 3, 0, 12, 5},   {"price", "cart.js", 40, 1, 5, 9},
		{"round", "money.js", 7, 2, 41, 3},  {"format", "money.js", 20, 0, 14, 1},
		{"padStart", "app.js", 9, 4, 22, 7},
	};
	static struct jitreg_position positions[POSITIONS];
	static struct jitreg_deopt deopts[DEOPTS];
	struct jitreg_code code = describe(start, name, line);

	for (uint32_t i = 0; !positions[POSITIONS - 1].line; i++) {
		positions[i] = (struct jitreg_position){2 * i, 10 + i * 7 % 23, i % 9, i / 4 % 6};
		deopts[i / 5] = (struct jitreg_deopt){i, i, 1, reasons[i % 3], 10 + i, 1, i % 6};
	}
	code.positions = positions;
	code.position_count = POSITIONS;
	code.inlines = inlines;
	code.inline_count = INLINES;
	code.deopts = deopts;
	code.deopt_count = DEOPTS;
	must(jitreg_add(&code));
}

static struct jitreg_position many_positions[COUNT];

static void add_huge(const void *start, const char *name, uint32_t line)
{
	struct jitreg_code code = describe(start, name, line);

	code.size = 8 * (size_t)COUNT;
	code.positions = many_positions;
	code.position_count = COUNT;
	must(jitreg_add(&code));
}

static void add_with_trailer(const void *start, const char *name, uint32_t line)
{
	static char object[256];
	static size_t object_size;
	struct jitreg_code code = describe(start, name, line);

	if (!object_size)
		object_size =
			CODE_SIZE + (size_t)jitreg_write_trailer(object, sizeof object, &code);
	code.unwind = JITREG_UNWIND_TRAILER;
	code.bytes = object;
	code.object_size = object_size;
	must(jitreg_add(&code));
}

static void add_with_own_file(const void *start, const char *name, uint32_t line)
{
	struct jitreg_code code = describe(start, name, line);

	code.file = name;
	must(jitreg_add(&code));
}

static void add_in_batches(const void *start, const char *name, uint32_t line)
{
	static struct jitreg_code batch[1000];
	static size_t count;

	batch[count++] = describe(start, name, line);
	if (count == sizeof batch / sizeof *batch) {
		must(jitreg_add_many(batch, count));
		count = 0;
	}
}

struct share {
	const struct work *work;
	const uint32_t *order;
	uint32_t first, end;
};

static void *add_share(void *argument)
{
	const struct share *share = argument;

	for (uint32_t i = share->first; i < share->end; i++)
		share->work->add(arena + share->order[i] * share->work->stride, names[i], i + 1);
	return NULL;
}

static void time_adds(const void *argument, struct result *result)
{
	const struct work *work = argument;
	uint32_t *order = numbers(work->count, work->shuffled);
	uint32_t split = work->count / (uint32_t)work->threads;
	struct share mine = {work, order, 0, split};
	struct share other = {work, order, split, work->count};
	double resident = resident_bytes();
	double started = now_ns();
	int has_helper = work->threads > 1;
	pthread_t thread;

	if (has_helper)
		pthread_create(&thread, NULL, add_share, &other);
	add_share(&mine);
	if (has_helper)
		pthread_join(thread, NULL);
	result->ns = (now_ns() - started) / work->count;
	result->bytes = (resident_bytes() - resident) / work->count;
	free(order);
}

enum { ADD, REMOVE, MOVE, OPERATIONS };

static void swap(uint32_t *a, uint32_t *b)
{
	uint32_t kept = *a;

	*a = *b;
	*b = kept;
}

/* Brings `count` slots, chosen at random, to the front. */
static void choose(uint32_t *slots, uint32_t total, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		swap(&slots[i], &slots[i + random_below(total - i)]);
}

/* A fifth of the slots is free. Each round removes, adds and moves functions at random. */
static void time_churn(const void *argument, struct result *results)
{
	enum { ROUNDS = 600, STEP = 1000 };
	uint32_t live = *(const uint32_t *)argument;
	uint32_t *used = numbers(live + live / 4, 0);
	uint32_t *unused = used + live;
	double resident = resident_bytes();

	for (uint32_t i = 0; i < live + live / 4; i++)
		used[i] = i < live ? i + i / 4 : (i - live) * 5 + 4;
	for (uint32_t i = 0; i < live; i++)
		add_with_jitreg(arena + (size_t)used[i] * SLOT_SIZE, names[i], i + 1);
	for (int round = 0; round < ROUNDS * OPERATIONS; round++) {
		int operation = (int[]){REMOVE, ADD, MOVE}[round % OPERATIONS];

		if (operation != ADD)
			choose(used, live, STEP);
		if (operation != REMOVE)
			choose(unused, live / 4, STEP);

		double started = now_ns();

		for (uint32_t i = 0; i < STEP; i++) {
			const char *from = arena + (size_t)used[i] * SLOT_SIZE;
			const char *to = arena + (size_t)unused[i] * SLOT_SIZE;

			if (operation == ADD)
				add_with_jitreg(to, names[live - 1 - i], i + 1);
			else
				must(operation == MOVE ? jitreg_move(from, to)
						       : jitreg_remove(from));
		}
		results[operation].ns += (now_ns() - started) / STEP / ROUNDS;
		for (uint32_t i = 0; operation != REMOVE && i < STEP; i++)
			swap(&used[i], &unused[i]);
	}
	results[ADD].bytes = (resident_bytes() - resident) / live;
	free(used);
}

struct replacing {
	const char *title;
	enum policy policy;
	uint32_t live;
	int uses_baseline;
};

/* Each of these takes the place of an older function in the program, not in the cache. */
struct replacement {
	uint32_t function;
	struct place place;
};

static struct replacement *plan_replacements(const struct replacing *work, uint32_t count)
{
	static struct code_cache cache;
	struct replacement *plan = calloc(count, sizeof *plan);
	struct place *places = calloc(work->live, sizeof *places);

	if (!plan || !places)
		abort();
	cache.policy = work->policy;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t function = i < work->live ? i : random_below(work->live);

		if (i >= work->live)
			cache_free(&cache, places[function]);
		places[function] = cache_allocate(&cache, draw_code_size());
		plan[i] = (struct replacement){function, places[function]};
	}
	free(places);
	return plan;
}

/* A handle is what the removal takes. */
static void replace(void **handle, struct place place, uint32_t number, int uses_baseline)
{
	const char *start = arena + place.offset;
	const char *name = names[number % (10 * COUNT)];

	if (uses_baseline) {
		if (*handle)
			baseline_remove(*handle);
		must(baseline_add(start, place.size, name, "app.js", number + 1, FRAME_SIZE));
		*handle = baseline_newest();
		return;
	}

	struct jitreg_step steps[] = {workload_steps[0], workload_steps[1]};
	struct jitreg_code code = describe(start, name, number + 1);

	steps[1].offset = place.size - 1;
	code.size = place.size;
	code.steps = steps;
	if (*handle)
		must(jitreg_remove(*handle));
	must(jitreg_add(&code));
	*handle = (void *)start;
}

static void time_replacing(const void *argument, struct result *result)
{
	const struct replacing *work = argument;
	uint32_t count = work->live + 5 * COUNT;
	struct replacement *plan = plan_replacements(work, count);
	void **handles = calloc(work->live, sizeof *handles);
	double resident = resident_bytes();
	double started = 0;

	for (uint32_t i = 0; handles && i < count; i++) {
		if (i == work->live)
			started = now_ns();
		replace(&handles[plan[i].function], plan[i].place, i, work->uses_baseline);
	}
	result->ns = (now_ns() - started) / (count - work->live);
	result->bytes = (resident_bytes() - resident) / work->live;
	free(handles);
	free(plan);
}

/* Each run has a process of its own, so that it starts with nothing registered. Keeps the best. */
static void measure(void (*timer)(const void *, struct result *), const void *argument,
		    struct result *best, size_t count)
{
	struct result *results =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status = 1;

	fflush(stdout);
	if (results != MAP_FAILED && !fork()) {
		timer(argument, results);
		_exit(0);
	}
	if (wait(&status) < 0 || status)
		exit(1);
	for (size_t i = 0; i < count; i++)
		if (!best[i].ns || results[i].ns < best[i].ns)
			best[i] = results[i];
	munmap(results, PAGE);
}

static void print_row(const char *title, struct result ours, const struct result *theirs)
{
	printf("%-36s %9.0f %8.0f", title, ours.ns, ours.bytes);
	if (theirs)
		printf(" %9.0f %8.0f %6.1fx %6.1fx", theirs->ns, theirs->bytes,
		       theirs->ns / ours.ns, theirs->bytes / ours.bytes);
	printf("\n");
}

static void compare(struct work work)
{
	struct work peer = work;
	struct result ours = {0};
	struct result theirs = {0};

	if (!strstr(work.title, chosen_word))
		return;
	peer.add = add_with_baseline;
	for (int run = 0; run < RUNS; run++) {
		measure(time_adds, &work, &ours, 1);
		measure(time_adds, &peer, &theirs, 1);
	}
	/* The baseline has no way to say what these rows say. */
	print_row(work.title, ours,
		  work.add == add_realistic || work.add == add_huge ? NULL : &theirs);
}

static void compare_replacing(struct replacing work)
{
	struct replacing peer = work;
	struct result ours = {0};
	struct result theirs = {0};

	if (!strstr(work.title, chosen_word))
		return;
	peer.uses_baseline = 1;
	for (int run = 0; run < RUNS; run++) {
		measure(time_replacing, &work, &ours, 1);
		measure(time_replacing, &peer, &theirs, 1);
	}
	print_row(work.title, ours, &theirs);
}

static void compare_churn(void)
{
	static const char *const titles[] = {"add", "remove", "move"};
	static const uint32_t few = 10000;
	static const uint32_t many = 1000000;
	struct result small[OPERATIONS] = {0};
	struct result large[OPERATIONS] = {0};

	for (int run = 0; run < 2; run++) {
		measure(time_churn, &few, small, OPERATIONS);
		measure(time_churn, &many, large, OPERATIONS);
	}
	printf("\n%-36s %9s %9s %7s\n", "churn at random places, ns", "10,000", "1,000,000",
	       "ratio");
	for (int i = 0; i < OPERATIONS; i++)
		printf("%-36s %9.0f %9.0f %6.1fx\n", titles[i], small[i].ns, large[i].ns,
		       large[i].ns / small[i].ns);
	printf("%-36s %9.0f %9.0f\n", "bytes for each live function", small[ADD].bytes,
	       large[ADD].bytes);
}

int main(int argc, char **argv)
{
	const struct work works[] = {
		{"100,000 in address order", COUNT, SLOT_SIZE, 0, 1, add_with_jitreg},
		{"100,000 in random order", COUNT, SLOT_SIZE, 1, 1, add_with_jitreg},
		{"100,000 downwards", COUNT, -SLOT_SIZE, 0, 1, add_with_jitreg},
		{"100,000 from two threads", COUNT, SLOT_SIZE, 0, 2, add_with_jitreg},
		{"100,000 with a trailer", COUNT, SLOT_SIZE, 0, 1, add_with_trailer},
		{"100,000 in batches of 1,000", COUNT, SLOT_SIZE, 0, 1, add_in_batches},
		{"100,000 with a file each", COUNT, SLOT_SIZE, 0, 1, add_with_own_file},
		{"100,000 with a mapping each", COUNT, -PAGE, 0, 1, add_with_jitreg},
		{"100,000 between guard pages", COUNT, -2 * PAGE, 0, 1, add_with_jitreg},
		{"1,000 in address order", 1000, SLOT_SIZE, 0, 1, add_with_jitreg},
		{"1,000,000 in address order", 10 * COUNT, SLOT_SIZE, 0, 1, add_with_jitreg},
		{"1,000,000 in random order", 10 * COUNT, SLOT_SIZE, 1, 1, add_with_jitreg},
		{"100,000 realistic", COUNT, SLOT_SIZE, 0, 1, add_realistic},
		{"one with 100,000 positions", 1, SLOT_SIZE, 0, 1, add_huge},
	};
	const struct replacing replacings[] = {
		{"replacing among 20,000, first fit", FIRST_FIT, 20000, 0},
		{"replacing among 20,000, classes", SIZE_CLASSES, 20000, 0},
		{"replacing among 200,000, first fit", FIRST_FIT, 200000, 0},
		{"replacing among 200,000, classes", SIZE_CLASSES, 200000, 0},
	};

	chosen_word = argc > 1 ? argv[1] : "";
	names = malloc(10 * COUNT * sizeof *names);
	for (int i = 0; names && i < 10 * COUNT; i++)
		snprintf(names[i], NAME_SIZE, "fn_%d", i);
	for (uint32_t i = 0; i < COUNT; i++)
		many_positions[i] = (struct jitreg_position){8 * i, 1 + i / 3, i % 40, 0};
	printf("%-36s %18s %18s %15s\n%-36s %9s %8s %9s %8s %7s %7s\n", "", "jitreg", "baseline",
	       "gain", "adding, for each function", "ns", "bytes", "ns", "bytes", "speed",
	       "memory");
	for (size_t i = 0; i < sizeof works / sizeof *works; i++)
		compare(works[i]);
	for (size_t i = 0; i < sizeof replacings / sizeof *replacings; i++)
		compare_replacing(replacings[i]);
	if (strstr("churn", chosen_word))
		compare_churn();
	return 0;
}
