#include "jitreg/walk/unwind-row.h"

#include "dwarfgen/arch/architecture.h"
#include "jitreg/walk/expression.h"

static enum jitreg_walk_end evaluate(struct walk *walk, const struct unwind_rule *rule,
				     unsigned column, const uint64_t *cfa, uint64_t *value)
{
	enum jitreg_walk_end end = JITREG_WALK_GOING;

	switch (rule->kind) {
	case RULE_UNDEFINED:
		return JITREG_WALK_LOST_REGISTER;
	case RULE_AT_CFA:
	case RULE_CFA_PLUS:
		*value = walk->frame.cfa + (uint64_t)rule->value;
		break;
	case RULE_AT_EXPRESSION:
	case RULE_EXPRESSION:
		end = expression_evaluate(walk, rule, cfa, value);
		break;
	default:
		if (!walk_register(walk, rule->kind == RULE_REGISTER ? rule->reg : column, value))
			return JITREG_WALK_LOST_REGISTER;
		*value += (uint64_t)rule->value;
	}
	if (end || (rule->kind != RULE_AT_CFA && rule->kind != RULE_AT_EXPRESSION))
		return end;
	return readable_load(&walk->readable, *value, value) ? JITREG_WALK_GOING
							     : JITREG_WALK_UNREADABLE;
}

enum jitreg_walk_end row_apply(struct walk *walk, const struct unwind_row *row,
			       unsigned return_column)
{
	const struct unwind_rule *return_rule = &row->columns[return_column];
	struct registers *caller = &walk->caller;
	uint64_t cfa = 0;
	enum jitreg_walk_end end = row->cfa.kind == RULE_INITIAL
					   ? JITREG_WALK_BAD_RULE
					   : evaluate(walk, &row->cfa, HOST_SP, NULL, &cfa);

	walk->frame.cfa = end ? 0 : cfa;
	if (return_rule->kind == RULE_UNDEFINED)
		return JITREG_WALK_OUTERMOST;
	if (end)
		return end;
	/* The call that this frame has made has overwritten the register. */
	if (return_column == HOST_RETURN && rule_keeps_value(return_rule) &&
	    !walk->current.is_stopped)
		return JITREG_WALK_LOST_REGISTER;
	/* Rules that read no stack could go on for ever. A stopped frame may have overflowed. */
	if (return_rule->kind != RULE_AT_CFA && !walk->current.is_stopped &&
	    !readable_reach(&walk->readable, walk->frame.sp))
		return JITREG_WALK_UNREADABLE;
	caller->values[HOST_SP] = cfa;
#pragma GCC unroll 32
	for (unsigned column = 0; column < HOST_COLUMNS; column++) {
		if (rule_keeps_value(&row->columns[column]) || column == return_column)
			continue;
		caller->known |= BIT(column);
		if (evaluate(walk, &row->columns[column], column, &cfa, &caller->values[column]))
			caller->known &= ~BIT(column);
	}
	end = evaluate(walk, return_rule, return_column, &cfa, &caller->pc);
	caller->pc = host_plain_address(caller->pc);
	return !end && !(caller->known & BIT(HOST_SP)) ? JITREG_WALK_LOST_REGISTER : end;
}

void row_of_entry(struct unwind_row *row)
{
	int32_t pushed = HOST_ARCHITECTURE->call_push_size;

	*row = (struct unwind_row){.cfa = {.kind = RULE_REGISTER, .reg = HOST_SP, .value = pushed}};
	if (pushed)
		row->columns[HOST_RETURN] =
			(struct unwind_rule){.kind = RULE_AT_CFA, .value = -pushed};
}

bool row_compress(const struct unwind_row *row, struct cached_rule *rule)
{
	const struct unwind_rule *return_rule = &row->columns[HOST_RETURN];
	const struct unwind_rule *fp_rule = &row->columns[HOST_FP];

	if (return_rule->kind == RULE_UNDEFINED) {
		rule->flags |= CACHED_OUTERMOST;
		return true;
	}
	if (row->cfa.kind != RULE_REGISTER ||
	    (row->cfa.reg != HOST_SP && row->cfa.reg != HOST_FP) ||
	    return_rule->kind != RULE_AT_CFA || row->columns[HOST_SP].kind != RULE_INITIAL ||
	    __builtin_add_overflow(row->cfa.value, return_rule->value, &rule->return_offset) ||
	    __builtin_sub_overflow(0, return_rule->value, &rule->cfa_offset))
		return false;
	rule->flags |= row->cfa.reg == HOST_FP ? CACHED_FROM_FP : 0;
	return rule_keeps_value(fp_rule) ||
	       (fp_rule->kind == RULE_AT_CFA &&
		!__builtin_sub_overflow(fp_rule->value, return_rule->value, &rule->fp_offset) &&
		rule->fp_offset);
}
