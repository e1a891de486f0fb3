/* The DWARF expressions of unwind rules. */
#include "dwarfgen/unwind/expression.h"
#include "jitreg/base/safe-read.h"
#include "tests/programs/seeded.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { CFA = 1000, KNOWN = 3 };

static const uint64_t memory = 0x1122334455667788;

static enum jitreg_walk_end evaluate(const void *bytes, size_t size, uint64_t *result)
{
	struct unwind_rule rule = {.value = (int32_t)size, .expression = bytes};
	struct registers registers = {.values[KNOWN] = (uintptr_t)&memory, .known = BIT(KNOWN)};
	struct readable readable;
	struct unwind_step step = {HOST_ARCHITECTURE, &readable.memory, .current = &registers};

	readable_init(&readable);
	return unwind_expression(&step, &rule, &(uint64_t){CFA}, result);
}

#define BYTES(text) text, sizeof(text) - 1

static void operations_mean_what_dwarf_says(void **state)
{
	static const struct {
		const char *bytes;
		size_t size;
		int64_t result;
	} cases[] = {
		{BYTES("\x96"), CFA},				  /* nop */
		{BYTES("\x23\x80\x01"), CFA + 128},		  /* plus_uconst */
		{BYTES("\x08\xff"), 255},			  /* const1u */
		{BYTES("\x0b\xfe\xff"), -2},			  /* const2s */
		{BYTES("\x0c\xff\xff\xff\xff"), UINT32_MAX},	  /* const4u */
		{BYTES("\x11\x7b\x19"), 5},			  /* consts abs */
		{BYTES("\x11\x79\x32\x1b"), -3},		  /* -7 div 2 */
		{BYTES("\x37\x34\x1d"), 3},			  /* 7 mod 4 */
		{BYTES("\x37\x34\x1c\x35\x1e\x1f"), -15},	  /* -((7 - 4) * 5) */
		{BYTES("\x3c\x3a\x1a\x31\x21\x33\x27\x20"), ~10}, /* ~((12 & 10 | 1) ^ 3) */
		{BYTES("\x11\x70\x32\x26"), -4},		  /* -16 shra 2 */
		{BYTES("\x33\x34\x24\x31\x25"), 24},		  /* 3 shl 4 shr 1 */
		{BYTES("\x11\x7f\x30\x2d"), 1},			  /* -1 lt 0 */
		{BYTES("\x3b\x3b\x2a"), 1},			  /* 11 ge 11 */
		{BYTES("\x31\x32\x16"), 1},			  /* swap */
		{BYTES("\x31\x32\x33\x17"), 2},			  /* rot */
		{BYTES("\x31\x32\x33\x17\x13\x13"), 3},		  /* rot drop drop */
		{BYTES("\x31\x32\x14\x15\x03\x22"), CFA + 1},	  /* over pick plus */
		{BYTES("\x35\x31\x1c\x12\x28\xfa\xff"), 0},	  /* Counts down with bra. */
		{BYTES("\x2f\x01\x00\x31"), CFA},		  /* skip */
		{BYTES("\x53\x06"), 0x1122334455667788},	  /* reg3 deref */
		{BYTES("\x90\x03\x06"), 0x1122334455667788},	  /* regx deref */
		{BYTES("\x73\x00\x06"), 0x1122334455667788},	  /* breg3 deref */
		{BYTES("\x92\x03\x00\x94\x02"), 0x7788},	  /* bregx deref_size */
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t result;

		assert_int_equal(evaluate(cases[i].bytes, cases[i].size, &result),
				 JITREG_WALK_GOING);
		assert_int_equal(result, cases[i].result);
	}
}

static void a_bad_expression_gives_the_reason(void **state)
{
	uint64_t result;

	(void)state;
	assert_int_equal(evaluate(BYTES("\x06"), &result), JITREG_WALK_UNREADABLE);
	assert_int_equal(evaluate(BYTES("\x74\x00"), &result), JITREG_WALK_LOST_REGISTER);
	assert_int_equal(evaluate(BYTES("\x13"), &result), JITREG_WALK_BAD_RULE);
	assert_int_equal(evaluate(BYTES("\x30\x1b"), &result), JITREG_WALK_BAD_RULE);
	assert_int_equal(evaluate(BYTES("\x0c\x01"), &result), JITREG_WALK_BAD_RULE);
	assert_int_equal(evaluate(BYTES("\x2f\xfd\xff"), &result), JITREG_WALK_BAD_RULE);
	assert_int_equal(evaluate(BYTES("\x2f\x01\x00"), &result), JITREG_WALK_BAD_RULE);
	assert_int_equal(evaluate(BYTES("\x12\x2f\xfc\xff"), &result), JITREG_WALK_BAD_RULE);
}

static void random_expressions_end_without_a_fault(void **state)
{
	int evaluated = 0;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		uint8_t bytes[8];
		uint64_t result;

		for (size_t i = 0; i < sizeof bytes; i++)
			bytes[i] = random_below(random_below(8) ? 0x38 : 0x100);
		evaluated += !evaluate(bytes, 1 + random_below(sizeof bytes), &result);
	}
	assert_true(evaluated > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operations_mean_what_dwarf_says),
		cmocka_unit_test(a_bad_expression_gives_the_reason),
		cmocka_unit_test(random_expressions_end_without_a_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
