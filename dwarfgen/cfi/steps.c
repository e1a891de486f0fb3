#include "dwarfgen/cfi/steps.h"

#include "dwarfgen/base/limits.h"

#include <errno.h>

enum { KEY_A, KEY_B };

struct step_state {
	const struct architecture *target;
	unsigned depth; /* Remembered states. */
	/* Bit 0: the return address is signed. Above it: those states' bits. */
	uint64_t signatures;
	int key;
};

static int first_key(const struct jitreg_step *steps, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (steps[i].op == JITREG_STEP_SIGNED)
			return steps[i].value == KEY_B;
	return KEY_A;
}

static const char *convert_signing(struct step_state *state, const struct jitreg_step *step,
				   struct unwind_change *change)
{
	bool signs = step->op == JITREG_STEP_SIGNED;

	if (!state->target->signs_return_addresses)
		return "is for aarch64 only";
	if (signs && step->value != state->key)
		return "needs the value 0 for key A or 1 for key B, the same in all steps";
	if (signs == (state->signatures & 1))
		return signs ? "signs a signed return address"
			     : "authenticates a plain return address";
	state->signatures ^= 1;
	change->op = UNWIND_TOGGLE_SIGNED;
	return NULL;
}

static const char *convert_step(struct step_state *state, const struct jitreg_step *step,
				struct unwind_change *change)
{
	*change = (struct unwind_change){
		.offset = step->offset, .op = UNWIND_SET_COLUMN, .column = (uint8_t)step->reg};
	switch (step->op) {
	case JITREG_STEP_CFA:
		change->op = UNWIND_SET_CFA;
		change->rule.kind = RULE_REGISTER;
		change->rule.reg = (uint8_t)step->reg;
		change->rule.value = step->value;
		return NULL;
	case JITREG_STEP_SAVED:
		change->rule.kind = RULE_AT_CFA;
		change->rule.value = step->value;
		return NULL;
	case JITREG_STEP_RESTORED:
		change->rule.kind = RULE_INITIAL;
		return NULL;
	case JITREG_STEP_MOVED:
		change->rule.kind = RULE_REGISTER;
		change->rule.reg = (uint8_t)step->value;
		return (uint32_t)step->value < state->target->register_count
			       ? NULL
			       : "needs a register number as its value";
	case JITREG_STEP_LOST:
		change->rule.kind = RULE_UNDEFINED;
		return NULL;
	case JITREG_STEP_OUTERMOST:
		change->column = state->target->return_column;
		change->rule.kind = RULE_UNDEFINED;
		return NULL;
	case JITREG_STEP_REMEMBER:
		change->op = UNWIND_REMEMBER;
		state->signatures = state->signatures << 1 | (state->signatures & 1);
		return ++state->depth < UNWIND_REMEMBER_LIMIT ? NULL : "remembers too many states";
	case JITREG_STEP_RECALL:
		change->op = UNWIND_RECALL;
		state->signatures >>= 1;
		return state->depth-- ? NULL : "recalls a state that no step remembered";
	case JITREG_STEP_SIGNED:
	case JITREG_STEP_AUTHENTICATED:
		return convert_signing(state, step, change);
	case JITREG_STEP_INTERPRETING:
		return "needs an interpreter, and cannot be in a trailer";
	default:
		return "is no jitreg_step_op";
	}
}

/* Each branch has an op that is a constant, so the compiler drops the switches on it. */
static inline void write_usual(struct cfi_writer *fde, struct step_state *state,
			       const struct jitreg_step *step)
{
	struct jitreg_step cfa = {step->offset, JITREG_STEP_CFA, step->reg, step->value};
	struct jitreg_step saved = {step->offset, JITREG_STEP_SAVED, step->reg, step->value};
	struct unwind_change change;

	if (step->op == JITREG_STEP_CFA) {
		convert_step(state, &cfa, &change);
		cfi_write_change(fde, &change);
	} else {
		convert_step(state, &saved, &change);
		cfi_write_change(fde, &change);
	}
}

static bool is_computed(uint32_t op)
{
	return op >= JITREG_STEP_CFA_COMPUTED && op <= JITREG_STEP_COMPUTED;
}

OUT_OF_LINE static int write_computed(struct cfi_writer *fde, const struct jitreg_code *code,
				      const struct jitreg_step *step, size_t index,
				      struct problem *problem)
{
	if (step->value < 0 || (size_t)step->value >= code->expression_count)
		return refuse(problem, EINVAL,
			      "steps[%zu].value is %d, but expression_count is %zu", index,
			      step->value, code->expression_count);

	const struct jitreg_expression *expression = &code->expressions[step->value];

	if (!expression->bytes || !expression->size)
		return refuse(problem, EINVAL, "expressions[%d].%s", step->value,
			      expression->size ? "bytes is NULL" : "size is 0");
	if (expression->size > LIMIT_EXPRESSION_SIZE)
		return refuse(problem, E2BIG, "expressions[%d].size is %zu, past the limit of %d",
			      step->value, expression->size, LIMIT_EXPRESSION_SIZE);

	struct unwind_change change = {
		.offset = step->offset,
		.op = step->op == JITREG_STEP_CFA_COMPUTED ? UNWIND_SET_CFA : UNWIND_SET_COLUMN,
		.column = (uint8_t)step->reg,
		.rule.kind = step->op == JITREG_STEP_SAVED_COMPUTED ? RULE_AT_EXPRESSION
								    : RULE_EXPRESSION,
		.rule.value = (int32_t)expression->size,
		.rule.expression = expression->bytes,
	};

	if (step->offset < code->size)
		cfi_write_change(fde, &change);
	return 0;
}

OUT_OF_LINE static void begin_with_traits(struct cfi_writer *fde, struct writer *out,
					  const struct architecture *target,
					  const struct jitreg_code *code, int key)
{
	struct unwind_traits traits = cfi_traits_of(target, code);

	traits.key_b = key == KEY_B;
	cfi_begin_fde(fde, out, target, (uintptr_t)code->start, 0, &traits);
}

int steps_write_these(struct writer *out, const struct architecture *target,
		      const struct jitreg_code *code, const struct jitreg_step *steps, size_t count,
		      struct problem *problem)
{
	struct step_state state = {.target = target};
	struct cfi_writer fde;
	uint32_t previous = 0;

	if (target->signs_return_addresses)
		state.key = first_key(steps, count);
	if (UNLIKELY(state.key || code->personality))
		begin_with_traits(&fde, out, target, code, state.key);
	else
		cfi_begin_fde(&fde, out, target, (uintptr_t)code->start, 0, NULL);
	for (size_t i = 0; i < count; previous = steps[i++].offset) {
		const struct jitreg_step *step = &steps[i];
		struct unwind_change change;

		if (step->offset < previous || step->offset > code->size)
			return refuse_offset(problem, code, "steps", i, step->offset, previous);
		if (step->reg >= target->register_count)
			return refuse(problem, EINVAL, "steps[%zu].reg is %u, no register of %s", i,
				      step->reg, target->name);

		if (LIKELY(step->op <= JITREG_STEP_SAVED && step->offset < code->size)) {
			write_usual(&fde, &state, step);
			continue;
		}

		const char *fault = convert_step(&state, step, &change);

		if (UNLIKELY(fault)) {
			int result =
				is_computed(step->op)
					? write_computed(&fde, code, step, i, problem)
					: refuse(problem, EINVAL, "steps[%zu].op is %u, which %s",
						 i, step->op, fault);

			if (result)
				return result;
		} else if (step->offset < code->size) {
			cfi_write_change(&fde, &change);
		}
	}
	cfi_end_fde(&fde, (uint32_t)code->size);
	return 0;
}
