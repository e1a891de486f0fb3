/* Mixed stacks and stepping. The first argument picks the scenario.
 *
 * outer() in "outer.js" has three calls inlined: scale() in two ranges, with clamp() inside it
 * across the call. It calls through C into the plain function f1, which calls stop_here(). */
#include "jit.h"

#include <signal.h>
#include <unistd.h>

static function_t plain;
static callee_t innermost = stop_here;

static NOINLINE long between(long x)
{
	return plain(innermost, x) + 1;
}

static NOINLINE long wait_for_a_debugger(long x)
{
	invite_a_debugger();
	return x + getchar() - '\n';
}

static NOINLINE long crash(long x)
{
	*(volatile char *)x = 0;
	return x;
}

static void add_outer(char *start, char *writable, const char *name)
{
	enum { SCALE = 1, CLAMP, NEVER };
	static const struct jitreg_inline inlines[] = {
		{"scale", "math.js", 20, 0, 3, 7},
		{"clamp", "util.js", 40, SCALE, 22, 5},
		{"never", "util.js", 60, 0, 9, 1},
	};
	static const struct jitreg_position positions[] = {
		{AT_KEEP, 21, 1, SCALE},  {AT_CALL, 41, 2, CLAMP}, {AT_ADD, 4, 3, 0},
		{AT_STORE, 23, 4, SCALE}, {AT_LEAVE, 5, 5, 0},
	};
	struct jitreg_position unused[4];
	struct jitreg_code code = describe_function(start, name, 1, unused);

	code.file = "outer.js";
	code.positions = positions;
	code.position_count = COUNT(positions);
	code.inlines = inlines;
	code.inline_count = COUNT(inlines);
	write_function(writable, 100);
	check(jitreg_write_trailer(writable, 4096, &code));
	code.unwind = JITREG_UNWIND_TRAILER;
	code.step_count = 0;
	code.bytes = writable;
	code.object_size = 4096;
	check(jitreg_add(&code));
}

/* One view is writable, and the other is not even readable until the code is registered. */
static char *add_outer_through_two_views(void)
{
	int memory = memfd_create("code", 0);

	if (ftruncate(memory, 4096))
		abort();

	char *writable = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	char *start = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE, memory, 0);

	add_outer(start, writable, "outer");
	mprotect(start, 4096, PROT_READ | PROT_EXEC);
	return start;
}

static NOINLINE long enter(function_t function)
{
	return function(between, 5) + 1;
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "";
	char *arena = map_code(8192);
	char *outer = arena + SLOT_SIZE;

	plain = add_numbered(arena, 1);
	if (!strcmp(scenario, "views"))
		outer = add_outer_through_two_views();
	else
		add_outer(outer, outer, argc > 2 ? argv[2] : "outer");
	if (!strcmp(scenario, "wait"))
		innermost = wait_for_a_debugger;
	if (!strcmp(scenario, "crash"))
		innermost = crash;
	return enter((function_t)outer) != 108;
}
