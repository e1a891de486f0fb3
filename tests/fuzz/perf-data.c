/* perf's own files. */
#include "tests/fuzz/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_verdict(fuzz_report(fuzz_file(data, size), size));
	return 0;
}
