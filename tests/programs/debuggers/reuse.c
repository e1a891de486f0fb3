/* Code with a breakpoint in it is freed and overwritten, or moved. Exits with 0 if all results are
 * right.
 *
 *	reuse free|range|move|slide|cancel NEIGHBOURS
 *
 * With enough neighbours on each side, f7 is inside a merged image by then. */
#include "jit.h"
#include "stop-clock.h"

static long run(const char *start)
{
	return ((function_t)start)(labs, 1000);
}

int main(int argc, char **argv)
{
	int neighbours = argc > 2 ? atoi(argv[2]) : 0;
	const char *scenario = argc > 1 ? argv[1] : "";
	char *arena = map_code((size_t)(2 * neighbours + 4) * SLOT_SIZE);
	char *old = arena + (size_t)neighbours * SLOT_SIZE;
	char *new =
		!strcmp(scenario, "slide") ? old + 8 : arena + (2L * neighbours + 2) * SLOT_SIZE;

	for (int i = 0; i <= 2 * neighbours; i++)
		add_numbered(arena + (size_t)i * SLOT_SIZE, i == neighbours ? 7 : 100 + i);
	stop_here(0);
	if (run(old) != 1007)
		return 1;

	if (!strcmp(scenario, "free") || !strcmp(scenario, "range")) {
		check(!strcmp(scenario, "free") ? jitreg_remove(old) : jitreg_remove_range(old, 1));
		memset(old, 0, SLOT_SIZE);
		new = (char *)add_numbered(old + 4, 8);
	} else {
		new = !strcmp(scenario, "cancel") ? old : new;
		check(jitreg_will_move(old));
		add_numbered(arena + (2L * neighbours + 3) * SLOT_SIZE, 9);
		memmove(new, old, CODE_SIZE);
		__builtin___clear_cache(new, new + CODE_SIZE);
		check(jitreg_move(old, new));
		if (!strcmp(scenario, "move"))
			add_numbered(old + 4, 8);
	}
	/* A debugger that still held a saved byte would write it back at this announcement. */
	add_numbered(arena + (2L * neighbours + 1) * SLOT_SIZE, 10);
	if (new == old + 4 || !strcmp(scenario, "move"))
		if (run(old + 4) != 1008)
			return 2;
	return new != old + 4 && run(new) + run(new) != 2 * 1007 ? 3 : 0;
}
