/* Prints the parts of the amalgamation that work. One that is left out must say so. */
#include "jit.h"

#include <errno.h>
#include <unistd.h>

static void report(const char *part, int result, int refusal, const char *words)
{
	if (result >= 0)
		puts(part);
	else if (result != refusal || !strstr(jitreg_last_error(), words))
		check(result);
}

int main(void)
{
	char *start = map_code(2 * SLOT_SIZE);
	struct jitreg_code inferred = {
		.start = start, .size = CODE_SIZE, .name = "f", .unwind = JITREG_UNWIND_INFER};
	struct jitreg_layout layout = {.name = "loop", .frame = "cfa", .function = "[frame]"};
	const struct jitreg_interpreter *interpreter;
	char perf_map[32];
	void *pc;

	if (add_numbered(start, 1)(stop_here, 1) != 2)
		return 1;
	report("WALKER", jitreg_backtrace(&pc, 1, NULL), -ENOSYS, "");
	report("INFERENCE", jitreg_add(&inferred), -ENOTSUP, "without inference");
	report("PERFMAP", jitreg_enable(JITREG_OUTPUT_PERFMAP), -ENOSYS, "left out");
	report("JITDUMP", jitreg_enable(JITREG_OUTPUT_JITDUMP), -ENOSYS, "left out");
	report("UNWINDER", jitreg_enable(JITREG_OUTPUT_UNWINDER), -ENOSYS, "left out");
	report("PROFILE", jitreg_profile_start(NULL, 0), -ENOSYS, "left out");
	report("INTERPRETERS", jitreg_add_interpreter(&layout, &interpreter), -ENOSYS, "left out");
	report("OBJECTS", jitreg_remove_object(start) == -ENOENT ? 0 : -ENOSYS, -ENOSYS,
	       "left out");
	check(jitreg_move(start, start + SLOT_SIZE));
	check(jitreg_remove(start + SLOT_SIZE));
	snprintf(perf_map, sizeof perf_map, "/tmp/perf-%d.map", getpid());
	unlink(perf_map);
	return 0;
}
