/* A seeded mix of add, remove, move and overwrite.
 *
 *	churn SEED CHANGES ROUNDS stop|wait|crash
 *
 * After each round it writes the file "model": the arena's address and size, then each live
 * function's number and address. Then it calls stop_here(), waits for a line, or crashes. */
#include "jit.h"

#include <sys/prctl.h>

enum { GRANULE = 16, GRANULES = 3000, SPAN = (CODE_SIZE + GRANULE - 1) / GRANULE };

static int numbers[GRANULES]; /* Of the function that starts at each granule, or 0. */
static char *arena;

static void forget_overlaps(int granule)
{
	for (int i = granule < SPAN ? 0 : granule - SPAN + 1; i < granule + SPAN; i++)
		numbers[i] = 0;
}

static void change(void)
{
	static int last_number;
	int from = rand() % (GRANULES - SPAN);
	int to = rand() % 4 ? rand() % (GRANULES - SPAN) : from + (from < GRANULES - SPAN - 1);
	int number = numbers[from];
	int choice = rand() % 300;

	if (choice == 0) {
		check(jitreg_remove_range(arena + from / 512 * 512 * GRANULE, 300 * GRANULE));
		for (int i = 0; i <= 300 - SPAN; i++)
			forget_overlaps(from / 512 * 512 + i);
	} else if (!number || choice < 40) {
		add_numbered(arena + from * GRANULE, ++last_number);
		forget_overlaps(from);
		numbers[from] = last_number;
	} else if (choice < 170) {
		check(jitreg_remove(arena + from * GRANULE));
		numbers[from] = 0;
	} else {
		if (choice % 2)
			check(jitreg_will_move(arena + from * GRANULE));
		memmove(arena + to * GRANULE, arena + from * GRANULE, CODE_SIZE);
		check(jitreg_move(arena + from * GRANULE, arena + to * GRANULE));
		numbers[from] = 0;
		forget_overlaps(to);
		numbers[to] = number;
	}
}

static void write_model(void)
{
	FILE *file = fopen("model", "w");

	if (!file)
		abort();
	fprintf(file, "%lu %d\n", (unsigned long)arena, GRANULES * GRANULE);
	for (int i = 0; i < GRANULES; i++)
		if (numbers[i])
			fprintf(file, "%d %lu\n", numbers[i], (unsigned long)(arena + i * GRANULE));
	fclose(file);
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return 2;
	arena = map_code(GRANULES * GRANULE);
	srand((unsigned)atoi(argv[1]));
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int round = 0; round < atoi(argv[3]); round++) {
		for (int i = 0; i < atoi(argv[2]); i++)
			change();
		write_model();
		if (!strcmp(argv[4], "crash"))
			abort();
		if (!strcmp(argv[4], "wait") && round == 0) {
			puts("ready");
			fflush(stdout);
			getchar();
		}
		stop_here(0);
	}
	return 0;
}
