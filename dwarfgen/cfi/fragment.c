#include "dwarfgen/cfi/fragment.h"

#include "dwarfgen/base/dwarf-names.h"
#include "jitreg/jitreg.h"

#include <errno.h>

/* Unlike a struct unwind_row, it has the vector registers, some of which callees save. */
struct full_row {
	bool return_signed;
	struct unwind_rule cfa, columns[UNWIND_COLUMN_LIMIT];
};

/* rows is a stack: the CIE's row, the remembered ones, and the one in force. */
static bool apply_change(struct writer *rows, const struct unwind_change *change)
{
	size_t count = WRITER_COUNT(rows, struct full_row);

	if (change->op == UNWIND_REMEMBER &&
	    (count > UNWIND_REMEMBER_LIMIT + 1 || !writer_extend(rows, sizeof(struct full_row))))
		return false;

	struct full_row *initial = WRITER_ITEMS(rows, struct full_row);
	struct full_row *row = initial + count - 1;

	switch (change->op) {
	case UNWIND_SET_CFA:
		row->cfa = change->rule;
		return true;
	case UNWIND_SET_CFA_REGISTER:
		row->cfa.reg = change->rule.reg;
		return row->cfa.kind == RULE_REGISTER;
	case UNWIND_SET_CFA_OFFSET:
		row->cfa.value = change->rule.value;
		return row->cfa.kind == RULE_REGISTER;
	case UNWIND_SET_COLUMN:
		row->columns[change->column] = change->rule.kind == RULE_INITIAL
						       ? initial->columns[change->column]
						       : change->rule;
		return true;
	case UNWIND_REMEMBER:
		row[1] = *row;
		return true;
	case UNWIND_RECALL:
		rows->size -= sizeof *row;
		return count > 2;
	default:
		row->return_signed ^= change->op == UNWIND_TOGGLE_SIGNED;
		return true;
	}
}

/* NULL if the FDE is damaged or memory is lacking. */
static const struct full_row *find_full_row(struct writer *rows, const struct cfi_fde *fde,
					    uint32_t offset)
{
	struct cfi_changes changes = cfi_changes_of(fde, fde->initial_rules);
	struct unwind_change change = {.op = UNWIND_REMEMBER};
	void *first = writer_extend(rows, sizeof(struct full_row));

	if (!first)
		return NULL;
	memset(first, 0, sizeof(struct full_row));
	while (cfi_next_change(&changes, &change))
		if (!apply_change(rows, &change))
			return NULL;
	if (changes.error || !apply_change(rows, &(struct unwind_change){.op = UNWIND_REMEMBER}))
		return NULL;
	changes = cfi_changes_of(fde, fde->rules);
	while (cfi_next_change(&changes, &change) && change.offset <= offset)
		if (!apply_change(rows, &change))
			return NULL;
	return changes.error ? NULL : (struct full_row *)(rows->bytes + rows->size) - 1;
}

static void inherit_step(struct fragment *fragment, uint32_t op, uint32_t reg, int32_t value)
{
	WRITER_PUSH(&fragment->steps, ((struct jitreg_step){0, op, reg, value}));
}

/* The expression gets its address once the bytes have stopped moving. */
static void inherit_expression(struct fragment *fragment, uint32_t op, uint32_t reg,
			       const uint8_t *bytes, size_t size)
{
	inherit_step(fragment, op, reg,
		     (int32_t)WRITER_COUNT(&fragment->expressions, struct jitreg_expression));
	WRITER_PUSH(&fragment->expressions, ((struct jitreg_expression){NULL, size}));
	writer_bytes(&fragment->expression_bytes, bytes, size);
}

static void inherit_column(struct fragment *fragment, const struct architecture *target,
			   uint32_t column, const struct unwind_rule *rule)
{
	bool is_return = column == target->return_column;
	uint8_t sum[MAX_LEB_SIZE + 2] = {DW_OP_consts};
	uint8_t *end;

	switch (rule->kind) {
	case RULE_UNDEFINED:
		inherit_step(fragment, is_return ? JITREG_STEP_OUTERMOST : JITREG_STEP_LOST, column,
			     0);
		break;
	case RULE_AT_CFA:
		if (!is_return || !target->call_push_size || rule->value != -target->call_push_size)
			inherit_step(fragment, JITREG_STEP_SAVED, column, rule->value);
		break;
	case RULE_REGISTER:
		inherit_step(fragment, JITREG_STEP_MOVED, column, rule->reg);
		break;
	case RULE_CFA_PLUS:
		end = put_sleb(sum + 1, rule->value);
		*end++ = DW_OP_plus;
		inherit_expression(fragment, JITREG_STEP_COMPUTED, column, sum,
				   (size_t)(end - sum));
		break;
	case RULE_AT_EXPRESSION:
	case RULE_EXPRESSION:
		inherit_expression(fragment,
				   rule->kind == RULE_EXPRESSION ? JITREG_STEP_COMPUTED
								 : JITREG_STEP_SAVED_COMPUTED,
				   column, rule->expression, (size_t)rule->value);
		break;
	default:
		break;
	}
}

static bool inherit_row(struct fragment *fragment, const struct architecture *target,
			const struct unwind_traits *traits, const struct full_row *row)
{
	bool is_gap = row->columns[target->return_column].kind == RULE_UNDEFINED &&
		      row->columns[target->stack_pointer].kind == RULE_UNDEFINED;

	if (is_gap || row->cfa.kind == RULE_INITIAL || traits->signal_frame ||
	    traits->return_column != target->return_column)
		return false;
	if (row->cfa.kind == RULE_REGISTER)
		inherit_step(fragment, JITREG_STEP_CFA, row->cfa.reg, row->cfa.value);
	else
		inherit_expression(fragment, JITREG_STEP_CFA_COMPUTED, 0, row->cfa.expression,
				   (size_t)row->cfa.value);
	for (uint32_t column = 0; column < target->register_count; column++)
		inherit_column(fragment, target, column, &row->columns[column]);
	if (row->return_signed)
		inherit_step(fragment, JITREG_STEP_SIGNED, 0, traits->key_b);
	return true;
}

int fragment_inherit(struct fragment *fragment, const struct architecture *target,
		     const struct cfi_fde *fde, uint32_t offset, struct jitreg_code *code)
{
	struct writer rows = {0};

	/* The code's own expressions keep their numbers, and the inherited follow. */
	if (code->expression_count)
		writer_bytes(&fragment->expressions, code->expressions,
			     code->expression_count * sizeof *code->expressions);

	const struct full_row *row = find_full_row(&rows, fde, offset);
	bool has_rules = row && inherit_row(fragment, target, &fde->traits, row);

	writer_deinit(&rows);
	fragment->inherited_count = WRITER_COUNT(&fragment->steps, struct jitreg_step);
	if (code->step_count)
		writer_bytes(&fragment->steps, code->steps, code->step_count * sizeof *code->steps);
	if (rows.error || fragment->steps.error || fragment->expressions.error ||
	    fragment->expression_bytes.error)
		return -ENOMEM;
	if (!has_rules)
		return -ENODATA;

	struct jitreg_expression *list =
		WRITER_ITEMS(&fragment->expressions, struct jitreg_expression);
	size_t count = WRITER_COUNT(&fragment->expressions, struct jitreg_expression);

	for (size_t i = code->expression_count, used = 0; i < count; used += list[i++].size)
		list[i].bytes = fragment->expression_bytes.bytes + used;
	code->expressions = list;
	code->expression_count = count;
	code->steps = WRITER_ITEMS(&fragment->steps, struct jitreg_step);
	code->step_count = WRITER_COUNT(&fragment->steps, struct jitreg_step);
	return 0;
}

void fragment_deinit(struct fragment *fragment)
{
	writer_deinit(&fragment->steps);
	writer_deinit(&fragment->expressions);
	writer_deinit(&fragment->expression_bytes);
}
