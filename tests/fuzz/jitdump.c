/* Jitdumps, with the code and the unwind information in them. */
#include "tests/fuzz/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);

	fuzz_verdict(fuzz_convert(path));
	fuzz_command(&check_command, path, NULL);
	return 0;
}
