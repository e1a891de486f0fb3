/* Registers COUNT functions in one call and runs the last, all on one line, and then changes a
 * local and a global. bench/steps.py steps through this, and watches those. */
#pragma GCC optimize "O0" /* Each line has its own instructions. */

#include "bench/callable.h"

typedef void function(void (*callee)(void));

volatile int global;

static void leaf(void)
{
}

static function *compile(uint32_t count)
{
	uint8_t *code = map_slots(count);
	char name[16];

	for (uint32_t i = 0; i < count; i++, code += SLOT_SIZE) {
		snprintf(name, sizeof name, "f%u", i);
		write_function(code);
		add_with_jitreg(code, name, i + 1);
	}
	return (function *)(code - SLOT_SIZE);
}

static int measured(uint32_t count)
{
	volatile int local = 0;

	compile(count)(leaf);
	local = 1;
	global = 1;
	return local - global;
}

int main(int count, char **arguments)
{
	compile(1);
	return count == 2 ? measured((uint32_t)strtoul(arguments[1], NULL, 10)) : 2;
}
