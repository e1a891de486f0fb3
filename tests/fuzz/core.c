/* Cores and symbol files: the list of images, each image, and the code that it describes. */
#include "tests/fuzz/commands.h"
#include "tests/fuzz/libdwarf-leaks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);

	fuzz_verdict(fuzz_command(&inspect_command, size % 2 ? "--json" : "--all", path, NULL));
	fuzz_command(&check_command, path, NULL);
	return 0;
}
