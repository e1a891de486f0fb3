#include "jitreg/interpreters/interpreting-steps.h"

#include "dwarfgen/base/limits.h"
#include "dwarfgen/image/description.h"
#include "jitreg/base/error.h"
#include "jitreg/interpreters/interpreter.h"

/* On the heap, since an add has little stack. */
struct spelled_steps {
	struct jitreg_code code;
	struct writer steps, expressions;
	struct writer origins; /* For each step, the index of the program's. */
	struct writer returns; /* A copy of FIRST_RETURN for each step that interprets. */
};

static void spell_step(struct spelled_steps *to, size_t origin, uint32_t op, uint32_t reg,
		       int32_t value)
{
	WRITER_PUSH(&to->steps,
		    ((struct jitreg_step){to->code.steps[origin].offset, op, reg, value}));
	WRITER_PUSH(&to->origins, origin);
}

static void spell_computed(struct spelled_steps *to, size_t origin, uint32_t reg,
			   struct jitreg_expression expression)
{
	spell_step(to, origin, JITREG_STEP_COMPUTED, reg,
		   (int32_t)WRITER_COUNT(&to->expressions, struct jitreg_expression));
	WRITER_PUSH(&to->expressions, expression);
}

/* The room in returns is there already, so its bytes do not move. */
static void spell_interpreting(struct spelled_steps *to, size_t origin)
{
	const struct architecture *host = HOST_ARCHITECTURE;
	const struct interpreter *interpreter = interpreter_of(to->code.interpreter);
	struct jitreg_expression first = interpreter_expression(interpreter, FIRST_RETURN);
	uint8_t *copy = to->returns.bytes + to->returns.size;
	int32_t slot = to->code.steps[origin].value;

	writer_bytes(&to->returns, first.bytes, first.size);
	store_u32(copy + first.size - RETURN_SLOT_FROM_END, (uint32_t)slot);
	spell_step(to, origin, JITREG_STEP_SAVED, host->detour_return, slot);
	spell_computed(to, origin, host->detour_cursor,
		       interpreter_expression(interpreter, FIRST_CURSOR));
	spell_computed(to, origin, host->return_column,
		       (struct jitreg_expression){copy, first.size});
}

static bool sets_return_address(const struct jitreg_step *step)
{
	switch (step->op) {
	case JITREG_STEP_CFA:
	case JITREG_STEP_CFA_COMPUTED:
	case JITREG_STEP_REMEMBER:
	case JITREG_STEP_RECALL:
		return false;
	default:
		return step->op == JITREG_STEP_OUTERMOST ||
		       step->reg == HOST_ARCHITECTURE->return_column;
	}
}

static int spell_steps(struct spelled_steps *to, struct problem *problem)
{
	const struct jitreg_code *code = &to->code;
	size_t size = interpreter_of(code->interpreter)->expressions[FIRST_RETURN].size;
	size_t count = 0;

	for (size_t i = 0; i < code->step_count; i++) {
		const struct jitreg_step *step = &code->steps[i];

		count += step->op == JITREG_STEP_INTERPRETING;
		if (step->op == JITREG_STEP_SIGNED)
			return refuse(problem, EINVAL,
				      "steps[%zu] signs the return address, which code with an "
				      "interpreter must not",
				      i);
		if (step->op >= JITREG_STEP_CFA_COMPUTED && step->op <= JITREG_STEP_COMPUTED &&
		    (size_t)step->value >= code->expression_count)
			return refuse(problem, EINVAL,
				      "steps[%zu].value is %d, but expression_count is %zu", i,
				      step->value, code->expression_count);
	}
	if (count && !writer_room(&to->returns, count * size))
		return refuse_no_memory(problem);
	if (code->expression_count)
		writer_bytes(&to->expressions, code->expressions,
			     code->expression_count * sizeof *code->expressions);
	for (size_t i = 0; i < code->step_count; i++) {
		const struct jitreg_step *step = &code->steps[i];

		if (step->op == JITREG_STEP_INTERPRETING) {
			spell_interpreting(to, i);
			continue;
		}
		if (to->returns.size && sets_return_address(step)) {
			spell_step(to, i, JITREG_STEP_RESTORED, HOST_ARCHITECTURE->detour_return,
				   0);
			spell_step(to, i, JITREG_STEP_RESTORED, HOST_ARCHITECTURE->detour_cursor,
				   0);
		}
		spell_step(to, i, step->op, step->reg, step->value);
	}
	return to->steps.error || to->expressions.error || to->origins.error
		       ? refuse_no_memory(problem)
		       : 0;
}

/* Counts a refused step as the program does. */
OUT_OF_LINE static void name_origin(struct problem *problem, const struct writer *origins)
{
	struct problem old = *problem;
	size_t index;
	const char *rest = refused_step(&old, &index);

	if (rest)
		refuse(problem, 0, "steps[%zu%s", WRITER_ITEMS(origins, size_t)[index], rest);
}

int draft_add_interpreting(struct draft *draft, const struct jitreg_code *code,
			   struct problem *problem)
{
	int result = description_check(draft->target, code, problem);

	if (!result && code->unwind != JITREG_UNWIND_STEPS)
		return refuse(problem, EINVAL,
			      "unwind is %u, but an interpreter needs JITREG_UNWIND_STEPS",
			      code->unwind);

	struct spelled_steps *it = result ? NULL : calloc(1, sizeof *it);

	if (!it)
		return result ?: refuse_no_memory(problem);
	it->code = *code;
	result = spell_steps(it, problem);
	if (!result) {
		it->code.steps = WRITER_ITEMS(&it->steps, struct jitreg_step);
		it->code.step_count = WRITER_COUNT(&it->steps, struct jitreg_step);
		it->code.expressions = WRITER_ITEMS(&it->expressions, struct jitreg_expression);
		it->code.expression_count =
			WRITER_COUNT(&it->expressions, struct jitreg_expression);
		result = draft_add(draft, &it->code, problem);
		if (result)
			name_origin(problem, &it->origins);
	}
	writer_deinit(&it->steps);
	writer_deinit(&it->expressions);
	writer_deinit(&it->origins);
	writer_deinit(&it->returns);
	free(it);
	return result;
}
