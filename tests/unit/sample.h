/* Random descriptions, each made again at will from its number, and what a reader should find. */
#ifndef TESTS_SAMPLE_H
#define TESTS_SAMPLE_H

#include "dwarfgen/arch/architecture.h"
#include "tests/unit/readback.h"

enum { SAMPLE_ELEMENTS = 12 };

struct sample {
	const struct architecture *target;
	struct jitreg_code code;
	char name[16], linkage_name[16], files[SAMPLE_ELEMENTS + 1][32],
		inline_names[SAMPLE_ELEMENTS][16];
	struct jitreg_step steps[SAMPLE_ELEMENTS];
	struct jitreg_position positions[SAMPLE_ELEMENTS];
	struct jitreg_inline inlines[SAMPLE_ELEMENTS];
	struct jitreg_deopt deopts[SAMPLE_ELEMENTS];
	struct jitreg_variable variables[SAMPLE_ELEMENTS];
	struct jitreg_location location;
};

/* Its name is "f<number>". */
void sample_init(struct sample *sample, const struct architecture *target, uint32_t number,
		 uint64_t start, uint32_t size);

/* The image has the sample's symbol, lines, inlined calls, variables, unwind rules and notes. */
void assert_image_has(struct readback *image, const struct sample *sample);

/* What an instruction is expected to read back as. */
struct jitreg_position sample_position_at(const struct jitreg_code *code, uint32_t offset);

#endif
