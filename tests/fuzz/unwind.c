/* Trailers and call-frame information.
 *
 * The input is a byte of flags, 32 bits of code size, and then a code object or an .eh_frame. */
#include "tests/fuzz/fuzz.h"

#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/cfi/skim.h"

enum { HEADER_SIZE = 5 };

static bool is_same_rule(const struct unwind_rule *one, const struct unwind_rule *other)
{
	return one->kind == other->kind && one->reg == other->reg && one->value == other->value;
}

/* Twice, since the second time it has the CIE. */
static void compare_skimming(const struct cfi_section *section, uint64_t address)
{
	struct cfi_skim skim = {0};
	struct unwind_row row, skimmed = {.return_signed = true};
	struct cfi_record first;
	struct cfi_fde fde;

	if (cfi_read_record(section, 0, &first))
		return;
	for (int i = 0; i < 2 && cfi_skim_row(&skim, section, first.next, section->size, address,
					      UINT32_MAX, &skimmed);
	     i++) {
		REQUIRE(cfi_find_fde(section, first.next, section->size, address, &fde));
		REQUIRE(!cfi_row_at(&fde, (uint32_t)(address - fde.start), &row));
		REQUIRE(is_same_rule(&row.cfa, &skimmed.cfa));
		REQUIRE(row.return_signed == skimmed.return_signed);
		for (int column = 0; column < UNWIND_ROW_COLUMNS; column++)
			REQUIRE(is_same_rule(&row.columns[column], &skimmed.columns[column]));
	}
}

/* The stack walker reads the records of native libraries as they are, without an import. */
static void read_directly(const struct cfi_section *section, uint32_t offset)
{
	static struct cfi_rows rows;
	struct unwind_row row;
	struct cfi_fde fde;

	if (!cfi_find_fde(section, 0, section->size, FUZZ_START, &fde))
		return;
	cfi_row_at(&fde, offset, &row);
	for (cfi_rows_init(&rows, &fde); cfi_rows_next(&rows);)
		REQUIRE(rows.row.begin < rows.row.end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < HEADER_SIZE)
		return 0;

	struct cfi_section section = {data + HEADER_SIZE, size - HEADER_SIZE, 2 * FUZZ_START};
	struct jitreg_code code = {
		.start = (void *)FUZZ_START, .size = load_u32(data + 1), .name = "fuzzed"};

	if (data[0] & FUZZ_TRAILER) {
		code.unwind = JITREG_UNWIND_TRAILER;
		code.bytes = section.bytes;
		code.object_size = section.size;
	} else {
		code.unwind = JITREG_UNWIND_EH_FRAME;
		code.object_size = 2 * code.size;
		code.eh_frame = section.bytes;
		code.eh_frame_size = section.size;
		code.eh_frame_address = section.address;
		read_directly(&section, (uint32_t)(code.size / 2));
		compare_skimming(&section, FUZZ_START + code.size / 2);
	}
	fuzz_description(fuzz_target(data[0]), &code);
	return 0;
}
