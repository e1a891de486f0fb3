#include "dwarfgen/cfi/rows.h"

static const char *apply(struct cfi_rows *rows, const struct unwind_change *change)
{
	struct unwind_row *row = &rows->row;

	if (change->op == UNWIND_REMEMBER) {
		if (rows->depth == UNWIND_REMEMBER_LIMIT)
			return "remembers too many states";
		rows->remembered[rows->depth++] = *row;
	} else if (change->op == UNWIND_RECALL) {
		if (!rows->depth)
			return "restores a state that it has not remembered";
		*row = rows->remembered[--rows->depth];
	} else if (change->op == UNWIND_SET_COLUMN && change->column < UNWIND_ROW_COLUMNS) {
		bool is_reset = change->rule.kind == RULE_INITIAL;

		row->columns[change->column] =
			is_reset ? rows->initial.columns[change->column] : change->rule;
	} else if (change->op == UNWIND_SET_CFA) {
		row->cfa = change->rule;
	} else if (change->op == UNWIND_SET_CFA_REGISTER || change->op == UNWIND_SET_CFA_OFFSET) {
		if (row->cfa.kind != RULE_REGISTER)
			return "changes half of a CFA that is not a register and an offset";
		if (change->op == UNWIND_SET_CFA_REGISTER)
			row->cfa.reg = change->rule.reg;
		else
			row->cfa.value = change->rule.value;
	}
	row->return_signed ^= change->op == UNWIND_TOGGLE_SIGNED;
	return NULL;
}

void cfi_rows_init(struct cfi_rows *rows, const struct cfi_fde *fde)
{
	struct cfi_fde cie_alone = *fde;

	cie_alone.rules.at = cie_alone.rules.end;
	rows->error = cfi_row_at(&cie_alone, 0, &rows->initial);
	rows->row = rows->initial;
	rows->row.end = rows->depth = 0;
	rows->changes = cfi_changes_of(fde, fde->rules);
	rows->has_ahead = cfi_next_change(&rows->changes, &rows->ahead);
}

bool cfi_rows_next(struct cfi_rows *rows)
{
	uint32_t size = (uint32_t)min_u64(rows->changes.fde->size, UINT32_MAX);
	uint32_t begin = rows->row.end;

	while (!rows->error && rows->has_ahead && rows->ahead.offset <= begin) {
		rows->error = apply(rows, &rows->ahead);
		rows->has_ahead = cfi_next_change(&rows->changes, &rows->ahead);
	}
	if (!rows->error)
		rows->error = rows->changes.error;
	rows->row.begin = begin;
	rows->row.end = rows->has_ahead ? min_u64(rows->ahead.offset, size) : size;
	return !rows->error && begin < size;
}

void cfi_write_gap(struct cfi_writer *fde, uint32_t start, uint32_t end)
{
	struct unwind_change change = {
		.offset = start, .op = UNWIND_REMEMBER, .rule.kind = RULE_UNDEFINED};

	cfi_write_change(fde, &change);
	change.op = UNWIND_SET_COLUMN;
	change.column = fde->target->return_column;
	cfi_write_change(fde, &change);
	change.column = fde->target->stack_pointer;
	cfi_write_change(fde, &change);
	cfi_write_change(fde, &(struct unwind_change){.offset = end, .op = UNWIND_RECALL});
}
