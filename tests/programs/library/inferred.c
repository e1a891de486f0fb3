/* Registers the functions of inferred-ARCHITECTURE.s by inference, and runs each path of each.
 * With "unprovable" it takes that list. With "walk" it walks the stack from each callee. */
#include "jit.h"

#include <execinfo.h>

extern const struct shape {
	const char *name, *start, *end;
} shapes[], unprovable[];

static callee_t callee = stop_here;
static void *in_main;

static int includes_main(void *const *pcs, int count)
{
	while (count > 0 && pcs[count - 1] != in_main)
		count--;
	return count > 0;
}

static long walk(long x)
{
	void *pcs[16];

	if (!includes_main(pcs, jitreg_backtrace(pcs, COUNT(pcs), NULL)))
		exit(1);
	if (!includes_main(pcs, backtrace(pcs, COUNT(pcs))))
		exit(2);
	return x;
}

static NOINLINE UNINSTRUMENTED long enter(function_t function, long x)
{
	in_main = __builtin_return_address(0);

	long result = function(callee, x);

	__asm__ volatile("" ::: "memory");
	return result;
}

int main(int argc, char **argv)
{
	const struct shape *list = strcmp(argv[argc - 1], "unprovable") == 0 ? unprovable : shapes;

	if (strcmp(argv[argc - 1], "walk") == 0) {
		check(jitreg_enable(JITREG_OUTPUT_UNWINDER));
		callee = walk;
	}
	for (const struct shape *shape = list; shape->name; shape++) {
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
