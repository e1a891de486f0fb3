/* Registers COUNT functions through jitreg or the baseline, then crashes under the last of them.
 * Function N is "fN", at line N + 1 of app.js. bench/fast.py runs this in debuggers. */
#include "bench/callable.h"

static void crash(void)
{
	__builtin_trap();
}

int main(int count, char **arguments)
{
	if (count != 3) {
		fputs("usage: crash jitreg|baseline COUNT\n", stderr);
		return 2;
	}

	uint32_t functions = (uint32_t)strtoul(arguments[2], NULL, 10);
	uint8_t *code = map_slots(functions);
	char name[16];

	for (uint32_t i = 0; i < functions; i++, code += SLOT_SIZE) {
		snprintf(name, sizeof name, "f%u", i);
		write_function(code);
		(strcmp(arguments[1], "jitreg") ? add_with_baseline : add_with_jitreg)(code, name,
										       i + 1);
	}
	((void (*)(void (*)(void)))(code - SLOT_SIZE))(crash);
	return 1;
}
