/* Adds an FDE's changes up to a row. */
#include "dwarfgen/cfi-read.h"

/* Follows UNWIND_REMEMBER. If the state is recalled by offset, nothing between the two matters, so
 * skipping it takes the place of a stack of rows, which a signal handler has no room for. */
static void skip_if_recalled(struct cfi_changes *changes, uint32_t offset, struct unwind_row *row)
{
	struct cfi_changes ahead = *changes;
	struct unwind_change change;
	unsigned depth = 1;

	while (depth - 1 < UNWIND_REMEMBER_LIMIT && cfi_next_change(&ahead, &change) &&
	       change.offset <= offset) {
		depth += change.op == UNWIND_REMEMBER;
		depth -= change.op == UNWIND_RECALL;
	}
	if (depth > UNWIND_REMEMBER_LIMIT) {
		changes->error = "remembers too many states";
	} else if (!depth) {
		*changes = ahead;
		row->begin = change.offset;
	}
}

/* initial is what RULE_INITIAL returns a column to, or NULL while the CIE is being read. */
static const char *apply_changes(struct cfi_changes changes, uint32_t offset,
				 const struct unwind_rule *initial, struct unwind_row *row)
{
	struct unwind_change change;

	while (cfi_next_change(&changes, &change)) {
		if (change.offset > offset) {
			row->end = change.offset;
			break;
		}
		row->begin = change.offset;
		switch (change.op) {
		case UNWIND_SET_CFA:
			row->cfa = change.rule;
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
			if (change.column >= UNWIND_ROW_COLUMNS)
				break;
			row->columns[change.column] = change.rule.kind == RULE_INITIAL && initial
							      ? initial[change.column]
							      : change.rule;
			break;
		case UNWIND_REMEMBER:
			skip_if_recalled(&changes, offset, row);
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
	struct unwind_rule initial[UNWIND_ROW_COLUMNS];

	*row = (struct unwind_row){.end = (uint32_t)min_u64(fde->size, UINT32_MAX)};

	const char *error =
		apply_changes(cfi_changes_of(fde, fde->initial_rules), offset, NULL, row);

	if (error)
		return error;
	memcpy(initial, row->columns, sizeof initial);
	return apply_changes(cfi_changes_of(fde, fde->rules), offset, initial, row);
}
