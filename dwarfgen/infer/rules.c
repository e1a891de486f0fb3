#include "dwarfgen/infer/rules.h"

#include "dwarfgen/base/dwarf-names.h"

static bool survives_call(const struct architecture *target, unsigned reg)
{
	return reg != target->return_column && (target->instructions->preserved >> reg & 1);
}

/* A frame pointer comes first: it is right even after a callee that pops its arguments. */
static unsigned find_register(const struct frame_state *state, const struct architecture *target,
			      enum base base, bool in_call)
{
	const uint32_t *registers = state->registers;
	unsigned scratch = NO_REGISTER;

	if (value_base(registers[target->frame_pointer]) == base &&
	    state_has_frame_record(state, target))
		return target->frame_pointer;
	if (value_base(registers[target->stack_pointer]) == base)
		return target->stack_pointer;
	for (unsigned reg = FIRST_VECTOR; reg--;) {
		if (value_base(registers[reg]) != base)
			continue;
		if (survives_call(target, reg))
			return reg;
		scratch = reg;
	}
	return in_call ? NO_REGISTER : scratch;
}

static bool find_aligned(struct frame_rule *rule, const struct frame_state *state,
			 const struct architecture *target, uint32_t address, bool in_call)
{
	rule->reg = find_register(state, target, BASE_ALIGNED, in_call);
	rule->value = value_offset(address) - value_offset(state->registers[rule->reg]);
	return rule->reg != NO_REGISTER;
}

bool rules_find_cfa(struct frame_rule *rule, const struct frame_state *state,
		    const struct architecture *target, bool in_call)
{
	unsigned reg = find_register(state, target, BASE_CFA, in_call);

	if (reg != NO_REGISTER) {
		*rule = (struct frame_rule){RULE_REGISTER, reg,
					    -value_offset(state->registers[reg]), 0};
		return true;
	}
	*rule = (struct frame_rule){.kind = RULE_EXPRESSION, .addend = -value_offset(state->link)};
	return state->link && find_aligned(rule, state, target, state->link_address, in_call);
}

struct frame_rule rules_find_column(const struct frame_state *state,
				    const struct architecture *target, unsigned column,
				    bool in_call)
{
	struct frame_rule rule = {.kind = RULE_AT_EXPRESSION};
	uint32_t home = state->homes[column];

	if (value_base(home) == BASE_CFA) {
		if (column == target->return_column && target->call_push_size &&
		    value_offset(home) == -target->call_push_size)
			return (struct frame_rule){.kind = RULE_INITIAL};
		return (struct frame_rule){.kind = RULE_AT_CFA, .value = value_offset(home)};
	}
	if (home && find_aligned(&rule, state, target, home, in_call))
		return rule;

	unsigned holder = state_holder(state, column);

	if (holder == NO_REGISTER || (in_call && !survives_call(target, holder)))
		return (struct frame_rule){.kind = RULE_UNDEFINED};
	if (holder == column)
		return (struct frame_rule){.kind = RULE_INITIAL};
	return (struct frame_rule){.kind = RULE_REGISTER, .reg = holder};
}

bool rules_exist(const struct frame_state *state, const struct architecture *target, bool in_call)
{
	struct frame_rule cfa;

	return rules_find_cfa(&cfa, state, target, in_call) &&
	       rules_find_column(state, target, target->return_column, in_call).kind !=
		       RULE_UNDEFINED;
}

bool rules_find(struct frame_rules *rules, const struct frame_state *state,
		const struct architecture *target, bool in_call)
{
	const struct frame_rule *return_rule = &rules->columns[target->return_column];
	uint64_t columns = target->instructions->preserved;
	uint32_t return_value = state->saved_return;

	for (unsigned column; next_register(&columns, &column);)
		rules->columns[column] = rules_find_column(state, target, column, in_call);
	if (return_rule->kind == RULE_INITIAL)
		return_value = state->registers[target->return_column];
	else if (return_rule->kind == RULE_REGISTER)
		return_value = state->registers[return_rule->reg];
	rules->return_signed = value_base(return_value) == BASE_SIGNED;
	return rules_find_cfa(&rules->cfa, state, target, in_call) &&
	       return_rule->kind != RULE_UNDEFINED;
}

static void write_rule(struct cfi_writer *fde, struct unwind_change change,
		       const struct frame_rule *rule)
{
	uint8_t expression[4 + 2 * MAX_LEB_SIZE];

	change.rule = (struct unwind_rule){
		.kind = rule->kind,
		.reg = register_of_column(fde->target->instructions, rule->reg),
		.value = rule->value};
	if (rule->kind == RULE_EXPRESSION || rule->kind == RULE_AT_EXPRESSION) {
		uint8_t *at = expression;

		*at++ = DW_OP_breg0 + rule->reg;
		at = put_sleb(at, rule->value);
		if (rule->kind == RULE_EXPRESSION)
			*at++ = DW_OP_deref;
		if (rule->addend) {
			*at++ = DW_OP_consts;
			at = put_sleb(at, rule->addend);
			*at++ = DW_OP_plus;
		}
		change.rule.expression = expression;
		change.rule.value = (int32_t)(at - expression);
	}
	cfi_write_change(fde, &change);
}

static bool update(struct frame_rule *written, const struct frame_rule *rule)
{
	if (!memcmp(written, rule, sizeof *rule))
		return false;
	*written = *rule;
	return true;
}

void rules_write(struct cfi_writer *fde, uint32_t offset, struct frame_rules *written,
		 const struct frame_rules *rules)
{
	struct unwind_change change = {.offset = offset, .op = UNWIND_SET_CFA};
	uint64_t columns = fde->target->instructions->preserved;

	if (update(&written->cfa, &rules->cfa))
		write_rule(fde, change, &rules->cfa);
	change.op = UNWIND_SET_COLUMN;
	for (unsigned column; next_register(&columns, &column);) {
		change.column = register_of_column(fde->target->instructions, column);
		if (update(&written->columns[column], &rules->columns[column]))
			write_rule(fde, change, &rules->columns[column]);
	}
	if (written->return_signed != rules->return_signed)
		cfi_write_change(
			fde, &(struct unwind_change){.offset = offset, .op = UNWIND_TOGGLE_SIGNED});
	written->return_signed = rules->return_signed;
}
