/* Finds the state of code that no direct jump reaches: cases of a table, landing pads, other
 * entries.
 *
 * Control can only get there from a place where it left known code, or by a call. So each of those
 * states is tried. One is taken if it leads to a return or to known code that fits it, or if the
 * code rules out all that differ from it. */
#include "dwarfgen/infer/flow.h"
#include "dwarfgen/infer/rules.h"

enum { CALL_ALIGNMENT = 16 };

/* Keeps what holds all through a function's body, and drops what only holds at one place. */
static void generalize(struct frame_state *state, const struct architecture *target)
{
	bool has_record = state_has_frame_record(state, target);

	if (!has_record && value_base(state->registers[target->stack_pointer]) != BASE_CFA)
		return;
	for (unsigned reg = 0; reg < COLUMN_COUNT; reg++) {
		uint32_t value = state->registers[reg];

		if (reg == target->stack_pointer || (reg == target->frame_pointer && has_record))
			continue;
		if (value_base(value) < BASE_CALLER || state->homes[value_offset(value)])
			state->registers[reg] = UNKNOWN;
	}
}

void orphans_note_exit(struct flow_analysis *flow, const struct frame_state *state, enum way_in way)
{
	struct candidate new = {*state, way};
	struct candidate *candidates = flow->candidates;
	uint32_t at = 0;

	if (!rules_exist(state, flow->target, false))
		return;
	generalize(&new.state, flow->target);
	while (at < flow->candidate_count &&
	       memcmp(&candidates[at].state, &new.state, sizeof new.state) != 0)
		at++;
	if (at == CANDIDATE_LIMIT) {
		flow->candidates_overflowed = true;
		at--;
	}
	if (at == flow->candidate_count)
		flow->candidate_count++;
	else if (candidates[at].way <= way)
		return;
	for (; at && candidates[at - 1].way > way; at--)
		candidates[at] = candidates[at - 1];
	candidates[at] = new;
}

struct trial {
	struct flow_analysis *flow;
	const struct frame_state *called;
	uint64_t kept; /* The registers that the function is seen to save. */
	bool is_call;  /* The state that is tried is that after a call. */
	bool has_frame;
	bool is_past_call; /* So the path may have run on into data. */
};

/* A block that a trial has yet to run. */
struct fork {
	uint32_t block;
	bool is_past_call;
	struct frame_state state;
};

static bool is_misaligned(const struct frame_state *state, const struct architecture *target)
{
	uint32_t top = state->registers[target->stack_pointer];

	return value_base(top) == BASE_CFA && value_offset(top) % CALL_ALIGNMENT &&
	       !state_has_frame_record(state, target);
}

static bool reads_exception(const struct block *block, const struct architecture *target)
{
	const struct instruction *at = block->first;

	while (at < block->last && !at->effect_count && !at->clobbers)
		at++;
	return at->effect_count && at->effects->op == EFFECT_COPY &&
	       at->effects->base == target->instructions->no_argument &&
	       at->effects->base != NO_REGISTER;
}

static bool writes_above_frame(const struct frame_state *state,
			       const struct instruction *instruction)
{
	const struct effect *effect = instruction->effects;
	uint32_t address = value_plus(state->registers[effect->base], effect->value);

	return instruction->effect_count && effect->op == EFFECT_STORE &&
	       value_base(address) == BASE_CFA && value_offset(address) >= 0;
}

static bool is_no_code(const struct block *block)
{
	return block->last->flow == FLOW_INVALID ||
	       (block->last->flow == FLOW_NEXT && block->next == NO_BLOCK);
}

/* False if the block makes no sense with this state. */
static bool try_block(struct trial *trial, const struct block *block, struct frame_state *state)
{
	const struct architecture *target = trial->flow->target;
	uint64_t lost = state_lost_columns(state, target);

	trial->flow->trial_fuel -= block->last - block->first + 1;
	for (const struct instruction *at = block->first; at <= block->last; at++) {
		if (uses_callers_frame(state, at, target) ||
		    (trial->is_call && writes_above_frame(state, at)))
			return false;
		state_apply(state, target, at);
	}
	if (block->last->flow == FLOW_CALL && is_misaligned(state, target))
		return false;
	return rules_exist(state, target, false) &&
	       !(state_lost_columns(state, target) & ~lost & trial->kept);
}

/* How the state fits the block if that is known. If not, the block is kept for later. */
static enum fit try_edge(struct trial *trial, uint32_t to, const struct frame_state *state)
{
	struct flow_analysis *flow = trial->flow;

	if (to == NO_BLOCK)
		return FIT_UNKNOWN;
	if (flow_state(flow, to))
		return fit_of_join(flow_state(flow, to), state, flow->target);
	if (flow->visits[to].trial != flow->trial_count) {
		flow->visits[to].trial = flow->trial_count;
		writer_bytes(&flow->forks, &(struct fork){to, trial->is_past_call, *state},
			     sizeof(struct fork));
	}
	return FIT_UNKNOWN;
}

static enum fit try_exits(struct trial *trial, uint32_t index, const struct frame_state *state)
{
	const struct flow_analysis *flow = trial->flow;
	const struct block *block = &flow->graph.blocks[index];
	enum fit fit;

	if (block->last->flow == FLOW_RETURN)
		return fit_of_return(state, block, flow->target);
	/* A jump away, after the whole frame is taken down, is a tail call. */
	if (trial->has_frame && block->target == NO_BLOCK &&
	    (block->last->flow == FLOW_JUMP || block->last->flow == FLOW_INDIRECT) &&
	    fit_of_join(trial->called, state, flow->target) == FIT_EXACT)
		return FIT_EXACT;
	if (!flow_may_not_resume(block->last->flow)) {
		fit = try_edge(trial, block->target, state);
		return fit == FIT_UNKNOWN ? try_edge(trial, block->next, state) : fit;
	}
	if (block->next == NO_BLOCK || flow->findings[index] & NEVER_RESUMES)
		return FIT_UNKNOWN;
	fit = try_edge(trial, flow->graph.blocks[block->next].landing, state);
	return fit == FIT_NONE ? FIT_UNKNOWN : fit;
}

/* The first evidence for or against a state at a block. */
static enum fit try_state(struct trial *trial, uint32_t index, const struct frame_state *state)
{
	struct flow_analysis *flow = trial->flow;
	enum fit fit = FIT_UNKNOWN;

	if (trial->is_call && reads_exception(&flow->graph.blocks[index], flow->target))
		return FIT_NONE;
	trial->has_frame = state->registers[flow->target->stack_pointer] !=
			   trial->called->registers[flow->target->stack_pointer];
	flow->trial_count++;
	flow->forks.size = 0;
	trial->is_past_call = false;
	try_edge(trial, index, state);
	while (fit == FIT_UNKNOWN && flow->forks.size && flow->trial_fuel > 0) {
		struct fork fork;

		flow->forks.size -= sizeof fork;
		memcpy(&fork, flow->forks.bytes + flow->forks.size, sizeof fork);
		flow->trial_fuel--;

		const struct block *block = &flow->graph.blocks[fork.block];

		if (is_no_code(block) && fork.is_past_call)
			continue;
		if (is_no_code(block) || !try_block(trial, block, &fork.state))
			return FIT_NONE;
		trial->is_past_call = fork.is_past_call || block->last->flow == FLOW_CALL;
		fit = try_exits(trial, fork.block, &fork.state);
	}
	return fit;
}

/* Makes one state stand for two that the code leaves open. False if their frames differ. */
static bool reconcile(struct candidate *open, const struct candidate *other,
		      const struct architecture *target)
{
	uint32_t *top = &open->state.registers[target->stack_pointer];
	uint32_t other_top = other->state.registers[target->stack_pointer];
	bool is_higher = value_offset(other_top) > value_offset(*top);

	/* The unwinder takes a call's arguments off the stack before it enters a landing pad. */
	if (other->way == WAY_EXCEPTION && (open->way == WAY_EXCEPTION || !is_higher) &&
	    value_base(*top) == BASE_CFA && value_base(other_top) == BASE_CFA &&
	    !memcmp(open->state.homes, other->state.homes, sizeof open->state.homes)) {
		*top = is_higher ? other_top : *top;
		return true;
	}
	state_meet(&open->state, &other->state, target);
	return rules_exist(&open->state, target, false);
}

static bool choose(struct trial *trial, uint32_t block, bool by_elimination,
		   struct candidate *chosen)
{
	const struct flow_analysis *flow = trial->flow;
	const struct candidate *fitting = NULL;
	bool is_open = false;

	by_elimination &= !flow->candidates_overflowed;
	for (uint32_t i = 0; i < flow->candidate_count; i++) {
		const struct candidate *candidate = &flow->candidates[i];

		trial->is_call = candidate->way != WAY_INDIRECT_JUMP &&
				 !memcmp(&candidate->state, trial->called, sizeof *trial->called);

		enum fit fit = try_state(trial, block, &candidate->state);

		if (fit == FIT_EXACT || (fit == FIT_FRAME && !fitting))
			fitting = candidate;
		if (fit == FIT_EXACT)
			break;
		if (fit != FIT_UNKNOWN || !by_elimination)
			continue;
		if (is_open)
			by_elimination = reconcile(chosen, candidate, flow->target);
		else
			*chosen = *candidate;
		is_open = true;
	}
	if (fitting)
		*chosen = *fitting;
	return fitting ||
	       (by_elimination && flow->trial_fuel > 0 && is_open && chosen->way <= WAY_EXCEPTION);
}

static uint64_t kept_columns(const struct flow_analysis *flow)
{
	uint64_t saved = 0;
	uint64_t lost = 0;

	for (uint32_t i = 0; i < flow->candidate_count; i++) {
		const struct frame_state *state = &flow->candidates[i].state;

		lost |= state_lost_columns(state, flow->target);
		for (unsigned column = 0; column < COLUMN_COUNT; column++)
			saved |= state->homes[column] ? REGISTER_BIT(column) : 0;
	}
	return saved & ~lost;
}

void orphans_adopt(struct flow_analysis *flow)
{
	enum { FIRST_BLOCKS, BY_ELIMINATION, ALL_BLOCKS, PASS_COUNT };
	struct trial trial = {.flow = flow, .called = &flow->called};

	flow->entry_states = (uint32_t)WRITER_COUNT(&flow->states, struct frame_state);
	orphans_note_exit(flow, &flow->called, WAY_CALL);
	for (int pass = 0; pass < PASS_COUNT; pass++) {
		trial.kept = kept_columns(flow);
		for (uint32_t i = 0; i < flow->graph.block_count && flow->trial_fuel > 0; i++) {
			const struct block *block = &flow->graph.blocks[i];

			if (flow->visits[i].state || block->is_padding ||
			    flow->findings[i] & REFUTED ||
			    (pass != ALL_BLOCKS && block->is_continued))
				continue;
			/* A trial from another block has run through this one and found no
			 * evidence. Trying it again would only leave the later passes less time. */
			if (pass == FIRST_BLOCKS && flow->visits[i].trial)
				continue;

			if (choose(&trial, i,
				   pass == BY_ELIMINATION && !(flow->findings[i] & DOUBTED),
				   &flow->chosen))
				flow_start(flow, i, 0, &flow->chosen.state);
		}
	}
}
