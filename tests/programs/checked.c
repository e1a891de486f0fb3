/* Registers one function many times, with right and with false unwind information. Then it waits
 * for its input to end or, with an argument, crashes. */
#include "jit.h"

static char *memory;

static void add(const char *name, uint32_t unwind, const struct jitreg_step *steps, size_t count,
		size_t skipped)
{
	struct jitreg_code code = {.start = memory + skipped,
				   .size = CODE_SIZE - skipped,
				   .name = name,
				   .unwind = unwind,
				   .steps = steps,
				   .step_count = count};

	write_function(memory, 0);
	check(jitreg_add(&code));
	memory += SLOT_SIZE;
}

static void add_with_mistake(const char *name, size_t index, int more)
{
	struct jitreg_step steps[COUNT(function_steps)];

	memcpy(steps, function_steps, sizeof steps);
	steps[index].value += more;
	add(name, JITREG_UNWIND_STEPS, steps, COUNT(steps), 0);
}

/* The function from its second line on, as code that is entered by a jump. */
static void add_cold_part(const char *name, size_t step_count)
{
	struct jitreg_step steps[COUNT(function_steps)];

	memcpy(steps, function_steps, sizeof steps);
	for (size_t i = 0; i < COUNT(steps); i++)
		steps[i].offset = steps[i].offset < AT_KEEP ? 0 : steps[i].offset - AT_KEEP;
	add(name, JITREG_UNWIND_STEPS, steps, step_count, AT_KEEP);
}

int main(int argc, char **argv)
{
	(void)argv;
	memory = map_code(16 * SLOT_SIZE);
	printf("%p\n", (void *)memory);
	add_with_mistake("frame size", 0, 16);
	add_with_mistake("slot\n\033[2J", 1, -8);
	add("no epilogue", JITREG_UNWIND_STEPS, function_steps, 3, 0);
	add("no frame pointer", JITREG_UNWIND_FRAME_POINTER, NULL, 0, 0);
	add_cold_part("cold, no epilogue", 3);
	add_cold_part("good cold", COUNT(function_steps));
	add_with_mistake("good steps", 0, 0);
	add("good inference", JITREG_UNWIND_INFER, NULL, 0, 0);
	add("bare", JITREG_UNWIND_NONE, NULL, 0, 0);
	fflush(stdout);
	if (argc > 1)
		abort();
	return getchar() != EOF;
}
