/* Makes an interpreter for each argument, with that as its formula for the position, and enters
 * them all, the first outermost. Position n is on line 100 + n. With no argument, it tries bad
 * input. */
#include <jitreg.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SIZE = 64 };

static const uint64_t words[] = {5, UINT64_C(0xfedcba9876543210), UINT64_C(1) << 63};
static const struct jitreg_constant constants[] = {{"word", 8}, {"back", -8}};
static const struct jitreg_layout good = {.name = "entry",
					  .frame = "argument",
					  .function = "frame",
					  .constants = constants,
					  .constant_count = 2};
static char **formulas;

static void report(int result)
{
	if (result)
		printf("%d %s\n", result, jitreg_last_error());
}

__attribute__((noinline)) static void stop_here(void)
{
	fflush(stdout);
	jitreg_print_backtrace(STDOUT_FILENO, NULL);
}

static uintptr_t enter_next(__attribute__((unused)) void *argument)
{
	static struct jitreg_position positions[SIZE];
	struct jitreg_function function = {.function = words,
					   .name = "script",
					   .file = "test.toy",
					   .size = SIZE,
					   .positions = positions,
					   .position_count = SIZE};
	const struct jitreg_interpreter *interpreter;
	struct jitreg_layout layout = good;

	layout.position = *formulas++;
	if (!layout.position) {
		stop_here();
		return 0;
	}
	for (uint32_t i = 0; i < SIZE; i++)
		positions[i] = (struct jitreg_position){.offset = i, .line = 100 + i};
	report(jitreg_add_interpreter(&layout, &interpreter)
		       ?: jitreg_add_functions(interpreter, &function, 1));
	return jitreg_interpret(interpreter, enter_next, (void *)words) + 1;
}

static void try_bad_layouts(void)
{
	const struct jitreg_interpreter *interpreter;
	struct jitreg_layout layouts[] = {good, good, good, good};

	layouts[0].frame = NULL;
	layouts[1].caller_position = "0";
	layouts[2].caller = "[cfa]";
	layouts[3].caller = "[frame]";
	layouts[3].position = "argument";
	for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
		report(jitreg_add_interpreter(&layouts[i], &interpreter));
}

static void try_bad_functions(const struct jitreg_interpreter *interpreter)
{
	static const struct jitreg_position late = {.offset = 4};
	struct jitreg_function functions[] = {
		{.function = words, .name = "good"},
		{.function = words + 1,
		 .name = "bad",
		 .size = 4,
		 .positions = &late,
		 .position_count = 1},
		{.name = "nowhere"},
	};

	report(jitreg_add_functions(NULL, functions, 1));
	report(jitreg_add_functions(interpreter, functions, 2));
	report(jitreg_add_functions(interpreter, functions + 2, 1));
	printf("%d\n", jitreg_remove_function(words) == -ENOENT);
}

static void try_bad_steps(const struct jitreg_interpreter *interpreter)
{
	static const struct jitreg_step steps[] = {{0, JITREG_STEP_INTERPRETING, 0, -8},
						   {1, 99, 0, 0}};
	struct jitreg_code code = {.start = words,
				   .size = sizeof words,
				   .name = "code",
				   .unwind = JITREG_UNWIND_STEPS,
				   .steps = steps,
				   .step_count = 2};

	report(jitreg_add(&code));
	code.interpreter = interpreter;
	report(jitreg_add(&code));
}

/* Far more functions come and go than are ever alive, and nothing tells the library. */
static void try_handles(const struct jitreg_interpreter *interpreter)
{
	enum { COUNT = 20000 };
	static const void *handles[COUNT];
	int known = 0;

	for (size_t i = 0; i < COUNT; i++) {
		struct jitreg_function function = {
			.function = &handles[i], .name = "brief", .handle = &handles[i]};

		handles[i] = function.function;
		report(jitreg_add_functions(interpreter, &function, 1));
		if (i)
			handles[i] = NULL;
	}
	for (size_t i = 1; i < COUNT; i++)
		known += !jitreg_remove_function(&handles[i]);
	printf("%d %d\n", jitreg_remove_function(&handles[0]), known < COUNT / 4);
}

int main(int argc, char **argv)
{
	static const struct jitreg_interpreter *interpreter;

	formulas = argv + 1;
	if (argc > 1)
		return enter_next(NULL) != (uintptr_t)argc - 1;
	report(jitreg_add_interpreter(&good, &interpreter));
	try_bad_layouts();
	try_bad_functions(interpreter);
	try_bad_steps(interpreter);
	try_handles(interpreter);
	return 0;
}
