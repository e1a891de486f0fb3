/* Registers the functions of inferred-ARCHITECTURE.s by inference, and runs each path of each.
 * With an argument, it takes those that cannot be proved. */
#include "jit.h"

extern const struct shape {
	const char *name, *start, *end;
} shapes[], unprovable[];

static NOINLINE long enter(function_t function, long x)
{
	long result = function(stop_here, x);

	__asm__ volatile("" ::: "memory");
	return result;
}

int main(int argc, char **argv)
{
	(void)argv;
	for (const struct shape *shape = argc > 1 ? unprovable : shapes; shape->name; shape++) {
		struct jitreg_code code = {.size = (size_t)(shape->end - shape->start),
					   .name = shape->name,
					   .unwind = JITREG_UNWIND_INFER};
		char *copy = memcpy(map_code(code.size), shape->start, code.size);
		struct jitreg_range gaps[4];

		__builtin___clear_cache(copy, copy + code.size);
		code.start = copy;
		check(jitreg_add(&code));

		int count = jitreg_unwind_gaps(copy, gaps, COUNT(gaps));

		check(count);
		for (int i = 0; i < count; i++)
			printf("%s: %u bytes\n", shape->name, gaps[i].end - gaps[i].start);
		for (long x = 0; x < 3; x++)
			enter((function_t)copy, x);
	}
	return 0;
}
