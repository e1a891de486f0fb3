#include "dwarfgen/infer/state.h"

enum { WORD = 8 };

static unsigned column_of(const struct architecture *target, unsigned dwarf_number)
{
	return column_of_register(target->instructions, dwarf_number);
}

static bool is_preserved(const struct architecture *target, unsigned reg)
{
	return target->instructions->preserved >> reg & 1;
}

static void forget_column(struct frame_state *state, unsigned column)
{
	state->homes[column] = UNKNOWN;
	for (unsigned reg = 0; reg < COLUMN_COUNT; reg++)
		if (is_callers(state->registers[reg], column))
			state->registers[reg] = UNKNOWN;
}

static void restore_column(struct frame_state *state, const struct architecture *target,
			   unsigned column)
{
	if (column == target->return_column && target->call_push_size)
		state->homes[column] = value_of(BASE_CFA, -target->call_push_size);
	else
		state->registers[column] = value_of(BASE_CALLER, column);
}

static void apply_column_step(struct frame_state *state, const struct architecture *target,
			      const struct jitreg_step *step)
{
	unsigned column = step->op == JITREG_STEP_OUTERMOST ? target->return_column
							    : column_of(target, step->reg);

	if (!is_preserved(target, column))
		return;
	forget_column(state, column);
	if (step->op == JITREG_STEP_SAVED)
		state->homes[column] = value_of(BASE_CFA, step->value);
	else if (step->op == JITREG_STEP_RESTORED)
		restore_column(state, target, column);
	else if (step->op == JITREG_STEP_MOVED)
		state->registers[column_of(target, step->value)] = value_of(BASE_CALLER, column);
}

void state_init(struct frame_state *state, const struct architecture *target,
		const struct jitreg_step *steps, size_t count)
{
	struct jitreg_step cfa = {.reg = target->stack_pointer, .value = target->call_push_size};
	uint64_t columns = target->instructions->preserved;
	enum base return_base = BASE_CALLER;

	*state = (struct frame_state){0};
	for (unsigned column; next_register(&columns, &column);)
		restore_column(state, target, column);
	for (size_t i = 0; i < count; i++) {
		if (steps[i].op == JITREG_STEP_CFA)
			cfa = steps[i];
		else if (steps[i].op >= JITREG_STEP_SIGNED)
			return_base = steps[i].op == JITREG_STEP_SIGNED ? BASE_SIGNED : BASE_CALLER;
		else
			apply_column_step(state, target, &steps[i]);
	}
	state->saved_return = value_of(return_base, target->return_column);
	state->registers[state_holder(state, target->return_column)] = state->saved_return;
	state->registers[column_of(target, cfa.reg)] = value_of(BASE_CFA, -(int64_t)cfa.value);
	state->registers[NO_REGISTER] = UNKNOWN;
}

unsigned state_holder(const struct frame_state *state, unsigned column)
{
	if (is_callers(state->registers[column], column))
		return column;
	for (unsigned reg = 0; reg < NO_REGISTER; reg++)
		if (is_callers(state->registers[reg], column))
			return reg;
	return NO_REGISTER;
}

uint64_t state_lost_columns(const struct frame_state *state, const struct architecture *target)
{
	uint64_t columns = target->instructions->preserved;
	uint64_t lost = 0;

	for (unsigned column; next_register(&columns, &column);)
		if (!state->homes[column] && state_holder(state, column) == NO_REGISTER)
			lost |= REGISTER_BIT(column);
	return lost;
}

uint32_t state_load(const struct frame_state *state, const struct architecture *target,
		    uint32_t address)
{
	uint64_t columns = target->instructions->preserved;

	if (!is_stack_address(address))
		return UNKNOWN;
	for (unsigned column; next_register(&columns, &column);)
		if (state->homes[column] == address)
			return column == target->return_column ? state->saved_return
							       : value_of(BASE_CALLER, column);
	return address == state->link_address ? state->link : UNKNOWN;
}

static bool overlaps(uint32_t word, uint32_t address, int32_t size)
{
	int32_t distance = value_offset(word) - value_offset(address);

	return value_base(word) == value_base(address) && distance > -WORD && distance < size;
}

static void store(struct frame_state *state, const struct architecture *target, uint32_t address,
		  int32_t size, uint32_t value)
{
	uint64_t columns = target->instructions->preserved;

	if (!is_stack_address(address))
		return;
	for (unsigned column; next_register(&columns, &column);) {
		if (overlaps(state->homes[column], address, size))
			state->homes[column] = UNKNOWN;
		if (state->homes[column] || !is_callers(value, column))
			continue;
		state->homes[column] = address;
		if (column == target->return_column)
			state->saved_return = value;
	}
	if (overlaps(state->link_address, address, size))
		state->link_address = state->link = UNKNOWN;
	if (!state->link && value_base(address) == BASE_ALIGNED && value_base(value) == BASE_CFA) {
		state->link_address = address;
		state->link = value;
	}
}

/* Gives a realigned stack pointer a base of its own, unless the frame is found without it. */
static void name_stack_pointer(struct frame_state *state, const struct architecture *target)
{
	if (state_has_frame_record(state, target))
		return;
	for (unsigned reg = 0; reg < NO_REGISTER; reg++) {
		if (value_base(state->registers[reg]) != BASE_ALIGNED)
			continue;
		if (state->link)
			return;
		state->registers[reg] = UNKNOWN;
	}
	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		if (value_base(state->homes[column]) == BASE_ALIGNED)
			state->homes[column] = UNKNOWN;
	state->link_address = state->link = UNKNOWN;
	state->registers[target->stack_pointer] = value_of(BASE_ALIGNED, 0);
}

/* Below the stack pointer, a saved value lasts only in the red zone, and only until a call. */
static void release_stack(struct frame_state *state, const struct architecture *target,
			  int32_t red_zone)
{
	uint32_t top = state->registers[target->stack_pointer];
	uint64_t columns = target->instructions->preserved;

	if (!is_stack_address(top))
		return;
	for (unsigned column; next_register(&columns, &column);) {
		uint32_t home = state->homes[column];
		int32_t depth = value_offset(top) - value_offset(home);

		if (value_base(home) == BASE_ALIGNED && value_base(top) == BASE_CFA)
			depth = 1;
		else if (value_base(home) != value_base(top))
			continue;
		if (depth > red_zone || (depth > 0 && state_holder(state, column) != NO_REGISTER))
			state->homes[column] = UNKNOWN;
	}
}

static uint32_t result_of(const struct frame_state *state, const struct architecture *target,
			  const struct effect *effect)
{
	uint32_t base = state->registers[effect->base];
	uint32_t old = state->registers[effect->reg];
	uint32_t amount;

	switch (effect->op) {
	case EFFECT_COPY:
		return value_plus(base, effect->value);
	case EFFECT_LOAD:
		return state_load(state, target, value_plus(base, effect->value));
	case EFFECT_CONSTANT:
		return value_of(BASE_ZERO, effect->value);
	case EFFECT_SET_HIGH:
		return value_base(old) == BASE_ZERO && (uint32_t)value_offset(old) <= UINT16_MAX
			       ? value_plus(old, (int64_t)effect->value << 16)
			       : UNKNOWN;
	case EFFECT_ADD:
	case EFFECT_SUBTRACT:
		amount = state->registers[effect->value];
		if (value_base(amount) != BASE_ZERO)
			return UNKNOWN;
		return value_plus(base, effect->op == EFFECT_ADD ? value_offset(amount)
								 : -value_offset(amount));
	case EFFECT_SIGN:
		return old == value_of(BASE_CALLER, target->return_column)
			       ? value_of(BASE_SIGNED, target->return_column)
			       : UNKNOWN;
	case EFFECT_STRIP:
		return is_callers(old, target->return_column)
			       ? value_of(BASE_CALLER, target->return_column)
			       : UNKNOWN;
	default:
		return old;
	}
}

static void apply_effect(struct frame_state *state, const struct architecture *target,
			 const struct effect *effect)
{
	uint32_t *registers = state->registers;

	if (effect->base == target->stack_pointer && !is_stack_address(registers[effect->base]) &&
	    (effect->op == EFFECT_STORE ||
	     (effect->op == EFFECT_COPY && effect->reg != target->stack_pointer)))
		name_stack_pointer(state, target);
	/* Code that has moved its stack by a variable amount, with no frame to lead back, and then
	 * copies into it, is shifting its arguments and the return address. */
	if (effect->op == EFFECT_STORE_INDEXED && !is_stack_address(registers[effect->base]) &&
	    !state_has_frame_record(state, target) && !state->link)
		state->homes[target->return_column] = UNKNOWN;
	if (effect->op == EFFECT_STORE) {
		store(state, target, value_plus(registers[effect->base], effect->value),
		      effect->size, registers[effect->reg]);
		return;
	}
	if (effect->reg == NO_REGISTER)
		return;
	registers[effect->reg] = result_of(state, target, effect);
	if (effect->reg == target->stack_pointer)
		release_stack(state, target, target->instructions->red_zone);
}

static void apply_call(struct frame_state *state, const struct architecture *target)
{
	uint64_t kept = (target->instructions->preserved | REGISTER_BIT(target->stack_pointer)) &
			~REGISTER_BIT(target->return_column);

	for (unsigned reg = 0; reg < COLUMN_COUNT; reg++)
		state->registers[reg] = kept >> reg & 1 ? state->registers[reg] : UNKNOWN;
	release_stack(state, target, 0);
}

void state_apply(struct frame_state *state, const struct architecture *target,
		 const struct instruction *instruction)
{
	uint64_t clobbers = instruction->clobbers;

	for (unsigned i = 0; i < instruction->effect_count; i++)
		apply_effect(state, target, &instruction->effects[i]);
	state->registers[TEMPORARY] = UNKNOWN;
	for (unsigned reg; next_register(&clobbers, &reg);)
		state->registers[reg] = UNKNOWN;
	if (instruction->flow == FLOW_CALL)
		apply_call(state, target);
}

static uint32_t meet_values(uint32_t *values, const uint32_t *others, unsigned count)
{
	uint32_t dropped = 0;

	for (unsigned i = 0; i < count; i++) {
		uint32_t differing = values[i] == others[i] ? UNKNOWN : values[i];

		dropped |= differing;
		values[i] ^= differing;
	}
	return dropped;
}

bool state_meet(struct frame_state *state, const struct frame_state *other,
		const struct architecture *target)
{
	uint32_t dropped = meet_values(state->registers, other->registers, COLUMN_COUNT) |
			   meet_values(state->homes, other->homes, COLUMN_COUNT);

	if (state->saved_return != other->saved_return) {
		dropped |= state->homes[target->return_column];
		state->homes[target->return_column] = UNKNOWN;
	}
	if (state->link_address != other->link_address || state->link != other->link) {
		dropped |= state->link;
		state->link_address = state->link = UNKNOWN;
	}
	return dropped;
}
