/* Uses its argument for every string that the library takes, and has them all put out.
 *
 * It prints an error and a backtrace, is profiled into "out.prof", deoptimizes, and then crashes.
 */
#include "jit.h"

#include <time.h>
#include <unistd.h>

static char *start;

static long inside(long x)
{
	check(jitreg_print_backtrace(STDOUT_FILENO, NULL));
	check(jitreg_profile_start("out.prof", 1000));
	for (clock_t begin = clock(); clock() - begin < CLOCKS_PER_SEC / 10;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	check(jitreg_deoptimized(start, 1, NULL));
	check(jitreg_profile_stop());
	if (x)
		abort();
	return x;
}

int main(int argc, char **argv)
{
	const char *text = argv[argc - 1];
	const struct jitreg_inline call = {text, text, 2, 0, 3, 1};
	const struct jitreg_deopt deopt = {1, AT_CALL, JITREG_DEOPT_EAGER, text, 2, 1, 1};
	const struct jitreg_location place = {0, CODE_SIZE, JITREG_PLACE_CONSTANT, 0, 5};
	const struct jitreg_variable variable = {text, JITREG_TYPE_INT64, 1, 0, &place, 1};
	struct jitreg_position positions[4];

	start = map_code(4096);
	write_function(start, 0);
	write_function(start + 2048, 0);

	struct jitreg_code code = describe_function(start, text, 1, positions);

	positions[1].inlined = 1;
	code.file = text;
	if (jitreg_add(&code) < 0)
		dprintf(STDOUT_FILENO, "%s\n", jitreg_last_error());
	code.inlines = &call;
	code.deopts = &deopt;
	code.variables = &variable;
	code.inline_count = code.deopt_count = code.variable_count = 1;
	check(jitreg_add(&code));
	check(jitreg_add_source(text, text, strlen(text)));

	/* Rules that stop short, for jitreg check to speak of. */
	code.start = start + 2048;
	code.step_count = 1;
	check(jitreg_add(&code));
	return (int)((function_t)start)(inside, 1);
}
