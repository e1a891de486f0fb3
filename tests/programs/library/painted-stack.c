/* Prints the most stack that a call needs while code is added, moved and removed, with inference.
 * With an argument, the files reach their limit of size half way. */
#include "painted-stack.h"
#include "seeded.h"

#include <sys/resource.h>

enum { SLOTS = 3000 };

static char *memory;
static int is_limited;

static void change_code(void)
{
	static const struct jitreg_inline inlines[] = {{"inner", "inner.js", 20, 0, 12, 0}};
	static const struct jitreg_deopt point = {.id = 1, .reason = "why", .inlined = 1};
	static const struct jitreg_location place = {0, AT_CALL, JITREG_PLACE_FRAME, 0, X_SLOT};
	static const struct jitreg_variable variable = {"x", JITREG_TYPE_INT64, 1, 0, &place, 1};
	static struct jitreg_position positions[4];
	static struct jitreg_code code;
	static const struct rlimit small = {1, 1};

	note_own_frame();
	code = describe_function(memory, "f", 1, positions);
	code.unwind = JITREG_UNWIND_INFER;
	code.steps = NULL;
	code.step_count = 0;
	code.inlines = inlines;
	code.deopts = &point;
	code.variables = &variable;
	code.inline_count = code.deopt_count = code.variable_count = positions[1].inlined = 1;
	for (int i = 0; i < 10 * SLOTS; i++) {
		code.start = memory + (size_t)SLOT_SIZE * random_below(SLOTS);
		if (i == 9 * SLOTS && is_limited)
			setrlimit(RLIMIT_FSIZE, &small);
		check(jitreg_add(&code));
		if (i % 7 == 0)
			check(jitreg_remove(code.start));
		else if (i % 5 == 0)
			check(jitreg_move(code.start,
					  memory + (size_t)SLOT_SIZE * random_below(SLOTS)));
	}
}

int main(int argc, char **argv)
{
	(void)argv;
	is_limited = argc > 1;
	memory = map_code((size_t)SLOTS * SLOT_SIZE);
	for (size_t i = 0; i < SLOTS; i++)
		write_function(memory + i * SLOT_SIZE, 0);
	printf("%zu\n", stack_needed_by(change_code));
	return 0;
}
