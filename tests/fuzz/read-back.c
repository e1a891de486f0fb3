/* Holds accepted unwind information to its promise: both of our readers get the same rows from its
 * image, and from the image of a move. */
#include "tests/fuzz/fuzz.h"

#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/image/draft.h"
#include "dwarfgen/image/image.h"

#include <errno.h>

/* Looking a row up takes a pass over the FDE, so only so many are. */
enum { LOOKUPS = 24 };

static const uint64_t distance = 0x7f0012340000;

struct placed {
	struct image image;
	void *memory; /* Of the exact size, so that a sanitizer sees an overrun. */
	struct function function;
	struct cfi_section frames;
};

static void place(struct placed *placed, const struct architecture *target,
		  struct function function, uint64_t shift)
{
	struct capacity_meter meter = {0};
	struct relocation relocation;

	function.start += shift;
	capacity_measure(&meter, &function);
	placed->memory = malloc(image_footprint(&meter.total));
	REQUIRE(placed->memory);
	image_init(&placed->image, placed->memory, &meter.total, target, function.start,
		   function_end(&function));
	relocation_init(&relocation, &function, &placed->image);
	image_append(&placed->image, &relocation);
	placed->function = image_function(&placed->image, 0, function.start, function.size);
	placed->frames = (struct cfi_section){
		.bytes = placed->image.table.parts[PART_FRAMES],
		.size = placed->image.table.offsets[1].of[PART_FRAMES],
	};
}

static bool same_rule(const struct unwind_rule *a, const struct unwind_rule *b)
{
	bool is_expression = a->kind == RULE_EXPRESSION || a->kind == RULE_AT_EXPRESSION;

	return a->kind == b->kind && a->reg == b->reg && a->value == b->value &&
	       (!is_expression || memcmp(a->expression, b->expression, a->value) == 0);
}

static void require_same_rules(const struct unwind_row *a, const struct unwind_row *b)
{
	REQUIRE(a->return_signed == b->return_signed && same_rule(&a->cfa, &b->cfa));
	for (size_t i = 0; i < UNWIND_ROW_COLUMNS; i++)
		REQUIRE(same_rule(&a->columns[i], &b->columns[i]));
}

static void compare_rows(const struct cfi_fde *fde, const struct cfi_fde *moved)
{
	static struct cfi_rows rows;
	struct unwind_row row;
	uint32_t end = 0;

	cfi_rows_init(&rows, fde);
	for (unsigned count = 0; cfi_rows_next(&rows); count++) {
		REQUIRE(rows.row.begin == end && rows.row.end > end);
		REQUIRE(rows.row.cfa.kind == RULE_REGISTER || rows.row.cfa.kind == RULE_EXPRESSION);
		end = rows.row.end;
		if (count >= LOOKUPS && end < fde->size)
			continue;
		REQUIRE(!cfi_row_at(moved, count % 2 ? rows.row.begin : end - 1, &row));
		require_same_rules(&rows.row, &row);
	}
	REQUIRE(!rows.error && end == fde->size);
}

static bool has_followed(const struct unwind_pointer *before, const struct unwind_pointer *after,
			 const struct jitreg_code *code)
{
	bool in_object =
		before->address - (uintptr_t)code->start < max_u64(code->size, code->object_size);

	return after->address == before->address + (in_object ? distance : 0) &&
	       after->indirect == before->indirect;
}

static void compare_frames(const struct cfi_section *first, const struct cfi_section *second,
			   const struct jitreg_code *code)
{
	uint64_t end = (uintptr_t)code->start;
	struct cfi_record record;

	REQUIRE(first->size == second->size);
	for (size_t offset = 0; offset < first->size; offset = record.next) {
		struct cfi_fde fde;
		struct cfi_fde moved;

		REQUIRE(!cfi_read_record(first, offset, &record) && record.kind != CFI_TERMINATOR);
		if (record.kind == CFI_CIE)
			continue;
		REQUIRE(!cfi_read_fde(first, &record, &fde) && fde.start >= end && fde.size);
		end = fde.start + fde.size;
		REQUIRE(cfi_find_fde(second, offset, record.next, fde.start + distance, &moved));
		REQUIRE(moved.start == fde.start + distance && moved.size == fde.size);
		REQUIRE(has_followed(&fde.traits.lsda, &moved.traits.lsda, code));
		REQUIRE(has_followed(&fde.traits.personality, &moved.traits.personality, code));
		compare_rows(&fde, &moved);
	}
	REQUIRE(end <= (uintptr_t)code->start + code->size);
}

void fuzz_description(const struct architecture *target, const struct jitreg_code *code)
{
	struct problem problem = {""};
	struct placed first;
	struct placed second;
	struct draft draft;
	size_t count;

	draft_init(&draft, target);

	int result = draft_add(&draft, code, &problem);

	if (result) {
		REQUIRE(result != -ENOMEM && problem.text[0]);
	} else {
		place(&first, target, *draft_finish(&draft, &count), 0);
		place(&second, target, first.function, distance);
		compare_frames(&first.frames, &second.frames, code);
		free(first.memory);
		free(second.memory);
	}
	draft_deinit(&draft);
	fuzz_verdict(result ? problem.text : "accepted");
}
