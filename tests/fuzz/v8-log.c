/* V8's logs. */
#include "tests/fuzz/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);

	fuzz_verdict(fuzz_report(path, size));
	fuzz_verdict(fuzz_convert(path));
	return 0;
}
