/* Adds an FDE's changes up to a row. */
#include "dwarfgen/cfi/instructions.h"

/* Follows UNWIND_REMEMBER. If the state is recalled by offset, nothing between the two matters, so
 * skipping it takes the place of a stack of rows, which a signal handler has no room for. */
OUT_OF_LINE static struct cfi_changes skip_if_recalled(struct cfi_changes changes, uint32_t offset,
						       struct unwind_row *row)
{
	struct cfi_changes ahead = changes;
	struct unwind_change change;
	unsigned depth = 1;

	while (depth - 1 < UNWIND_REMEMBER_LIMIT && cfi_next_change(&ahead, &change) &&
	       change.offset <= offset) {
		depth += change.op == UNWIND_REMEMBER;
		depth -= change.op == UNWIND_RECALL;
	}
	if (depth > UNWIND_REMEMBER_LIMIT) {
		changes.error = "remembers too many states";
	} else if (!depth) {
		changes = ahead;
		row->begin = change.offset;
	}
	return changes;
}

/* By field: a wide load right after narrow stores would stall. */
static void copy_rule(struct unwind_rule *to, const struct unwind_rule *from)
{
	to->kind = from->kind;
	to->reg = from->reg;
	to->value = from->value;
	to->expression = from->expression;
}

static void set_column(struct unwind_row *row, const struct unwind_change *change, bool is_cie,
		       struct cfi_initial *initial)
{
	uint32_t bit = UINT32_C(1) << change->column;

	if (is_cie) {
		initial->set |= bit;
		copy_rule(&initial->rules[change->column], &change->rule);
	}
	if (change->rule.kind == RULE_INITIAL && initial->set & bit)
		row->columns[change->column] = initial->rules[change->column];
	else
		copy_rule(&row->columns[change->column], &change->rule);
}

FLATTEN OUT_OF_LINE const char *cfi_apply_rules(const struct cfi_fde *fde, bool is_cie,
						uint32_t offset, struct cfi_initial *initial,
						struct unwind_row *row)
{
	const struct reader *rules = is_cie ? &fde->initial_rules : &fde->rules;
	struct cfi_changes changes = {.fde = fde, .in = {rules->at, rules->end, rules->failed}};
	struct unwind_change change = {0};

	while (decode_change(&changes, &change)) {
		if (change.offset > offset) {
			row->end = change.offset;
			break;
		}
		row->begin = change.offset;
		switch (change.op) {
		case UNWIND_SET_CFA:
			copy_rule(&row->cfa, &change.rule);
			break;
		case UNWIND_SET_CFA_REGISTER:
			if (row->cfa.kind != RULE_REGISTER)
				return "changes the register of a CFA that has none";
			row->cfa.reg = change.rule.reg;
			break;
		case UNWIND_SET_CFA_OFFSET:
			if (row->cfa.kind != RULE_REGISTER)
				return "changes the offset of a CFA that has none";
			row->cfa.value = change.rule.value;
			break;
		case UNWIND_SET_COLUMN:
			if (change.column < UNWIND_ROW_COLUMNS)
				set_column(row, &change, is_cie, initial);
			break;
		case UNWIND_REMEMBER:
			changes = skip_if_recalled(changes, offset, row);
			break;
		case UNWIND_RECALL:
			return "restores a state that it has not remembered";
		case UNWIND_TOGGLE_SIGNED:
			row->return_signed = !row->return_signed;
			break;
		default:
			break;
		}
	}
	return changes.error;
}

const char *cfi_row_at(const struct cfi_fde *fde, uint32_t offset, struct unwind_row *row)
{
	struct cfi_initial initial;

	initial.set = 0;
	row->begin = 0;
	row->end = (uint32_t)min_u64(fde->size, UINT32_MAX);
	row->return_signed = false;
	row->cfa = (struct unwind_rule){0};
	/* Plain stores: the string instruction for the whole struct takes longer to start. */
#pragma GCC unroll 32
	for (int i = 0; i < UNWIND_ROW_COLUMNS; i++)
		row->columns[i] = (struct unwind_rule){0};

	const char *error = cfi_apply_rules(fde, true, offset, &initial, row);

	return error ? error : cfi_apply_rules(fde, false, offset, &initial, row);
}
