/* Machine code, for JITREG_UNWIND_INFER.
 *
 * The input is a byte of flags, a count of steps for the state at entry, three bytes for each of
 * them, and then the code. */
#include "tests/fuzz/fuzz.h"

#include "dwarfgen/base/reader.h"

enum { STEP_LIMIT = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader in = reader_over(data, size);
	const struct architecture *target = fuzz_target(reader_u8(&in));
	struct jitreg_step steps[STEP_LIMIT] = {0};
	struct jitreg_code code = {
		.start = (void *)FUZZ_START,
		.name = "fuzzed",
		.unwind = JITREG_UNWIND_INFER,
		.steps = steps,
		.step_count = reader_u8(&in) % STEP_LIMIT,
	};

	for (size_t i = 0; i < code.step_count; i++) {
		steps[i].op = reader_u8(&in);
		steps[i].reg = reader_u8(&in);
		steps[i].value = reader_u8(&in) - 128;
	}
	code.bytes = in.at;
	code.size = reader_left(&in);
	fuzz_description(target, &code);
	return 0;
}
