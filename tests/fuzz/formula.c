/* A formula of an interpreter's layout. One that is accepted must leave one value, and run. */
#include "tests/fuzz/fuzz.h"

#include "dwarfgen/unwind/expression.h"

/* NOLINTBEGIN(bugprone-suspicious-include): the targets do not link the library. */
#include "jitreg/interpreters/assembler.c"
#include "jitreg/interpreters/formula.c"
/* NOLINTEND(bugprone-suspicious-include) */

/* A longer one could pass the limits that the library checks afterwards. */
enum { LONGEST_FORMULA = 400 };

static bool read_anything(struct memory *memory, uint64_t address, void *to, size_t size)
{
	(void)memory;
	memset(to, (uint8_t)address, size);
	return true;
}

static void run(const struct writer *expression)
{
	struct memory memory = {read_anything};
	struct registers registers = {.known = UINT32_MAX};
	struct unwind_step step = {.architecture = HOST_ARCHITECTURE,
				   .memory = &memory,
				   .stack = &memory,
				   .current = &registers};
	struct unwind_rule rule = {.kind = RULE_EXPRESSION,
				   .value = (int32_t)expression->size,
				   .expression = expression->bytes};
	uint64_t cfa = FUZZ_START, value;

	REQUIRE(unwind_expression(&step, &rule, &cfa, &value) == JITREG_WALK_GOING);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct jitreg_constant constant = {"back", -8};
	static const struct jitreg_layout layout = {.constants = &constant, .constant_count = 1};
	struct problem problem;
	struct translation translation = {.layout = &layout, .problem = &problem};
	struct formula_scope scope = {.cfa_place = 1};
	struct assembler to = {.depth = 1};
	char *text = strndup((const char *)data, min_u64(size, LONGEST_FORMULA));

	scope_add(&scope, "frame", 1);
	formula_translate(&translation, &to, &scope, "position", text);
	if (!translation.result && to.deepest <= EXPRESSION_STACK_LIMIT) {
		REQUIRE(to.depth == 2);
		run(&to.out);
	}
	fuzz_verdict(translation.result ? problem.text : "accepted");
	writer_deinit(&to.out);
	free(text);
	return 0;
}
