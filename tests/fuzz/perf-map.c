/* Perf maps, with the runtimes' labels in them. */
#include "tests/fuzz/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_verdict(fuzz_convert(fuzz_file(data, size)));
	return 0;
}
