/* Registers as many functions as its argument says, and runs them in turn for about a second. */
#include <jitreg.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { SLOT = 128, AT_NUMBER = 2 };

/* push rbp; mov eax, NUMBER; 1: dec rdi; jnz 1b; pop rbp; ret */
static const unsigned char model[] = {0x55, 0xb8, 0,	0,    0,    0,	 0x48,
				      0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};

int main(int argc, char **argv)
{
	int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
	char *memory = mmap(NULL, (size_t)count * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < count; i++) {
		char *start = memcpy(memory + (size_t)i * SLOT, model, sizeof model);
		char name[32];

		memcpy(start + AT_NUMBER, &i, sizeof i);
		snprintf(name, sizeof name, "function%d", i);
		if (jitreg_add(&(struct jitreg_code){.start = start,
						     .size = sizeof model,
						     .name = name,
						     .file = "many.js",
						     .line = 1 + i,
						     .unwind = JITREG_UNWIND_INFER}))
			return 1;
	}
	for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;)
		for (int i = 0; i < count; i++)
			((void (*)(long))(memory + (size_t)i * SLOT))(100000000 / count);
	return 0;
}
