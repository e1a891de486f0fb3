/* Registers COUNT functions through jitreg or the baseline, then crashes under the last of them.
 * Function N is "fN", at line N + 1 of app.js. bench/fast.py runs this in debuggers. */
#include "bench/workload.h"

#include <string.h>
#include <sys/mman.h>

static void crash(void)
{
	__builtin_trap();
}

static void write_function(uint8_t *at)
{
	static const uint8_t enter_and_call[] = {0x48, 0x83, 0xec, FRAME_SIZE, 0xff, 0xd7};
	static const uint8_t leave[] = {0x48, 0x83, 0xc4, FRAME_SIZE, 0xc3};

	memset(at, 0x90, CODE_SIZE);
	memcpy(at, enter_and_call, sizeof enter_and_call);
	memcpy(at + CODE_SIZE - sizeof leave, leave, sizeof leave);
}

int main(int count, char **arguments)
{
	if (count != 3) {
		fputs("usage: crash jitreg|baseline COUNT\n", stderr);
		return 2;
	}

	uint32_t functions = (uint32_t)strtoul(arguments[2], NULL, 10);
	uint8_t *code =
		mmap(NULL, (size_t)functions * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char name[16];

	if (code == MAP_FAILED)
		return 1;
	for (uint32_t i = 0; i < functions; i++, code += SLOT_SIZE) {
		snprintf(name, sizeof name, "f%u", i);
		write_function(code);
		(strcmp(arguments[1], "jitreg") ? add_with_baseline : add_with_jitreg)(code, name,
										       i + 1);
	}
	((void (*)(void (*)(void)))(code - SLOT_SIZE))(crash);
	return 1;
}
