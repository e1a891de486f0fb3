/* Stands in for libFuzzer: runs a target on each file of the command line. */
#include "tests/fuzz/fuzz.h"

#include <sys/stat.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "rb");
		struct stat status;

		REQUIRE(file && fstat(fileno(file), &status) == 0);

		size_t size = status.st_size;
		uint8_t *data = malloc(max_u64(size, 1));

		REQUIRE(data && fread(data, 1, size, file) == size && fclose(file) == 0);
		fprintf(stderr, "Running: %s\n", argv[i]);
		LLVMFuzzerTestOneInput(data, size);
		free(data);
	}
	return EXIT_SUCCESS;
}
