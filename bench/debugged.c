/* Registers functions for a debugger to watch, and then crashes in the last one.
 *
 *	debugged jitreg|baseline COUNT [random] [wait]
 *
 * With "wait" it prints "ready" first, and waits for its input to end. */
#include "bench/workload.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static void crash(void)
{
	abort();
}

static int has_word(char **words, const char *word)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words != NULL;
}

int main(int argc, char **argv)
{
	/* sub rsp, FRAME_SIZE; call rdi */
	static const unsigned char code[] = {0x48, 0x83, 0xec, FRAME_SIZE, 0xff, 0xd7};
	uint32_t count = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
	uint32_t *order = numbers(count, has_word(argv, "random"));
	char *arena = mmap(NULL, (size_t)count * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int use_baseline = has_word(argv, "baseline");
	double started = now_ns();
	char *last = arena;

	for (uint32_t i = 0; i < count; i++) {
		char name[16];

		snprintf(name, sizeof name, "fn_%u", i);
		last = memcpy(arena + (size_t)order[i] * SLOT_SIZE, code, sizeof code);
		(use_baseline ? add_with_baseline : add_with_jitreg)(last, name, i + 1);
	}
	fprintf(stderr, "registered in %.0f ns\n", now_ns() - started);
	free(order);
	if (has_word(argv, "wait")) {
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		puts("ready");
		fflush(stdout);
		getchar();
	}
	((void (*)(void (*)(void)))last)(crash);
	return 0;
}
