/* Cores, through jitreg stack: their notes, stacks, modules in memory, and registered objects. */
#include "tests/fuzz/commands.h"

/* libdwarf does not free all that it has allocated when it meets damage. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libdwarf.so";
}
/* NOLINTEND(bugprone-reserved-identifier) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);

	fuzz_verdict(
		fuzz_command(&stack_command, "--no-lines", size % 2 ? "--json" : "--", path, NULL));
	return 0;
}
