/* Source maps, with look-ups in those that are accepted. */
#include "tests/fuzz/commands.h"
#include "tools/formats/source-maps/map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *in = fmemopen((void *)data, size, "r");
	struct source_map map = {0};
	struct problem problem;
	bool is_read = in && source_map_read(&map, in, "/folder", &problem);

	for (uint32_t i = 0; is_read && i < 256; i++) {
		struct source_place declared = {"a.js", i / 32, i % 32};
		struct source_place place = {"a.js", i % 8, i / 8};
		const char *name = "f";

		if (source_map_call(&map, &name, &declared, &place) && declared.file != place.file)
			abort();
	}
	fuzz_verdict(is_read ? "accepted" : "refused");
	source_map_deinit(&map);
	if (in)
		fclose(in);
	return 0;
}
