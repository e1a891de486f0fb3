#include "tools/commands/check/rule-compare.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/base/reader.h"
#include "dwarfgen/infer/rules.h"

static uint32_t register_value(const struct inference_cursor *cursor, unsigned reg)
{
	return reg < FIRST_VECTOR ? cursor->state.registers[reg] : UNKNOWN;
}

/* The expressions that frames use: a register, then loads and additions. */
static uint32_t evaluate(const struct unwind_rule *rule, const struct inference_cursor *cursor,
			 uint32_t value)
{
	struct reader in = reader_over(rule->expression, (size_t)rule->value);

	while (reader_left(&in)) {
		uint8_t op = reader_u8(&in);
		int32_t operand;

		if (op >= DW_OP_breg0 && op <= DW_OP_breg31) {
			value = value_plus(register_value(cursor, op - DW_OP_breg0),
					   (int32_t)reader_sleb(&in));
		} else if (op == DW_OP_deref) {
			value = state_load(&cursor->state, cursor->inference->flow.target, value);
		} else if (op == DW_OP_plus_uconst) {
			value = value_plus(value, (uint32_t)reader_uleb(&in));
		} else if (op == DW_OP_consts) {
			operand = (int32_t)reader_sleb(&in);
			if (reader_u8(&in) != DW_OP_plus)
				return UNKNOWN;
			value = value_plus(value, operand);
		} else {
			return UNKNOWN;
		}
	}
	return in.failed ? UNKNOWN : value;
}

enum verdict compare_cfa(const struct unwind_row *row, const struct inference_cursor *cursor)
{
	const struct architecture *target = cursor->inference->flow.target;
	uint32_t base = register_value(cursor, row->cfa.reg);
	uint32_t cfa = value_plus(base, row->cfa.value);

	if (row->cfa.kind == RULE_EXPRESSION)
		base = cfa = evaluate(&row->cfa, cursor, UNKNOWN);
	else if (row->cfa.kind != RULE_REGISTER)
		return VERDICT_DIFFERS;
	else if (row->cfa.reg == target->stack_pointer || row->cfa.reg == target->frame_pointer)
		return cfa == value_of(BASE_CFA, 0) ? VERDICT_AGREES : VERDICT_DIFFERS;
	if (cfa == value_of(BASE_CFA, 0))
		return VERDICT_AGREES;
	return base == UNKNOWN ? VERDICT_OPEN : VERDICT_DIFFERS;
}

/* Compilers leave a register's rule alone when they pop it: the slot keeps the value for a while.
 */
static bool is_released(const struct inference_cursor *cursor, unsigned column, uint32_t address)
{
	uint32_t top = cursor->state.registers[cursor->inference->flow.target->stack_pointer];

	return !cursor->state.homes[column] &&
	       is_callers(cursor->state.registers[column], column) &&
	       value_base(top) == value_base(address) && value_offset(address) < value_offset(top);
}

enum verdict compare_column(const struct unwind_row *row, const struct inference_cursor *cursor,
			    unsigned column)
{
	const struct architecture *target = cursor->inference->flow.target;
	const struct unwind_rule *rule = &row->columns[column];
	bool in_call = cursor->instruction->flow == FLOW_CALL;
	bool is_return = column == target->return_column;
	uint32_t address = value_of(BASE_CFA, rule->value);
	uint32_t value;

	if (rules_find_column(&cursor->state, target, column, in_call).kind == RULE_UNDEFINED)
		return VERDICT_OPEN;
	switch (rule->kind) {
	case RULE_INITIAL:
	case RULE_SAME:
		value = is_return && in_call ? UNKNOWN : cursor->state.registers[column];
		break;
	case RULE_REGISTER:
		value = register_value(cursor, rule->reg);
		break;
	case RULE_AT_EXPRESSION:
		address = evaluate(rule, cursor, value_of(BASE_CFA, 0));
		if (!is_stack_address(address))
			return VERDICT_OPEN;
		/* Falls through. */
	case RULE_AT_CFA:
		value = is_released(cursor, column, address)
				? cursor->state.registers[column]
				: state_load(&cursor->state, target, address);
		break;
	default:
		return VERDICT_OPEN;
	}
	return value == value_of(is_return && row->return_signed ? BASE_SIGNED : BASE_CALLER,
				 column)
		       ? VERDICT_AGREES
		       : VERDICT_DIFFERS;
}
