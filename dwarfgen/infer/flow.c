#include "dwarfgen/infer/flow.h"

#include "dwarfgen/infer/rules.h"

static bool stack_pointers_differ(const struct frame_state *a, const struct frame_state *b,
				  const struct architecture *target)
{
	uint32_t first = a->registers[target->stack_pointer];
	uint32_t second = b->registers[target->stack_pointer];

	return value_base(first) == BASE_CFA && value_base(second) == BASE_CFA && first != second;
}

enum fit fit_of_join(const struct frame_state *resident, const struct frame_state *arriving,
		     const struct architecture *target)
{
	struct frame_state both = *resident;

	state_meet(&both, arriving, target);
	if (!rules_exist(&both, target, false))
		return rules_exist(resident, target, false) && rules_exist(arriving, target, false)
			       ? FIT_NONE
			       : FIT_UNKNOWN;
	return both.registers[target->stack_pointer] ==
				       resident->registers[target->stack_pointer] &&
			       state_lost_columns(&both, target) ==
				       state_lost_columns(resident, target)
		       ? FIT_EXACT
		       : FIT_FRAME;
}

/* A return straight after a push is a jump to what was pushed. */
static bool follows_push(const struct block *block, const struct architecture *target)
{
	if (block->last == block->first || !target->call_push_size)
		return false;

	const struct instruction *before = block->last - 1;

	for (unsigned i = 0; i < before->effect_count; i++)
		if (before->effects[i].op == EFFECT_STORE &&
		    before->effects[i].base == target->stack_pointer &&
		    before->effects[i].value <= 0)
			return true;
	return false;
}

enum fit fit_of_return(const struct frame_state *state, const struct block *block,
		       const struct architecture *target)
{
	uint32_t top = state->registers[target->stack_pointer];
	int32_t popped = value_offset(top) + target->call_push_size;
	bool has_address = state_holder(state, target->return_column) != NO_REGISTER;

	if (value_base(top) != BASE_CFA)
		return FIT_UNKNOWN;
	if (!popped && !target->call_push_size && !has_address)
		return FIT_UNKNOWN;
	if (!popped)
		return state_lost_columns(state, target) ? FIT_FRAME : FIT_EXACT;
	/* Some functions take their arguments off the stack. */
	if (popped > 0 &&
	    (target->call_push_size ? state->homes[target->return_column] == top : has_address))
		return FIT_UNKNOWN;
	return follows_push(block, target) ? FIT_UNKNOWN : FIT_NONE;
}

bool uses_callers_frame(const struct frame_state *state, const struct instruction *instruction,
			const struct architecture *target)
{
	const struct effect *effect = instruction->effects;

	return instruction->effect_count && effect->base == target->frame_pointer &&
	       (effect->op == EFFECT_LOAD || effect->op == EFFECT_STORE ||
		effect->reg == target->stack_pointer) &&
	       is_callers(state->registers[effect->base], effect->base);
}

static void enqueue(struct flow_analysis *flow, uint32_t block, enum rank rank)
{
	queue_add(&flow->queue, rank * flow->graph.block_count + block);
}

static void contradict(struct flow_analysis *flow, uint32_t from, uint32_t to)
{
	writer_bytes(&flow->contradictions, &(struct contradiction){from, to},
		     sizeof(struct contradiction));
}

static void reach(struct flow_analysis *flow, uint32_t block, uint32_t parent, uint32_t owner,
		  const struct frame_state *state)
{
	struct visit *visit = &flow->visits[block];

	if (flow->findings[block] & REFUTED)
		return;
	writer_bytes(&flow->states, state, sizeof *state);
	if (flow->states.error)
		return;
	visit->state = (uint32_t)(flow->states.size / sizeof *state);
	visit->parent = parent;
	visit->owner = owner;
	enqueue(flow, block, RANK_RUN);
}

/* Code that keeps a calling convention never joins paths that have a register in different places.
 */
static bool join_loses_register(const struct frame_state *a, const struct frame_state *b,
				const struct architecture *target)
{
	if (!memcmp(a->homes, b->homes, sizeof a->homes))
		return false;

	struct frame_state both = *a;

	state_meet(&both, b, target);
	return state_lost_columns(&both, target) &
	       ~(state_lost_columns(a, target) | state_lost_columns(b, target));
}

/* A jump is surer than the call that reached the block first. */
static void doubt_call_before(struct flow_analysis *flow, uint32_t block)
{
	const struct block *blocks = flow->graph.blocks;
	uint32_t parent = flow->visits[block].parent;

	while (parent != NO_BLOCK && blocks[parent].is_padding && flow->fuel-- > 0)
		parent = flow->visits[parent].parent;
	if (parent == NO_BLOCK || !flow_resumes_at_label(flow, &blocks[parent]))
		return;
	flow->findings[parent] |= NEVER_RESUMES;
	flow->can_improve = true;
}

static void pass_on(struct flow_analysis *flow, uint32_t from, uint32_t to,
		    const struct frame_state *state)
{
	struct frame_state *resident = flow_state(flow, to);

	if (!resident) {
		reach(flow, to, from, flow->visits[from].owner, state);
		return;
	}

	if (flow_is_settled(flow, to)) {
		if (fit_of_join(resident, state, flow->target) == FIT_NONE)
			contradict(flow, from, to);
		return;
	}

	struct frame_state both = *resident;

	if (!state_meet(&both, state, flow->target))
		return;
	if (!rules_exist(&both, flow->target, false)) {
		/* A subroutine that gives up and jumps back has left its own frame. */
		if (flow->visits[from].owner && !flow->visits[to].owner)
			return;
		if (!(flow->findings[to] & CONTESTED) &&
		    fit_of_join(resident, state, flow->target) == FIT_NONE) {
			contradict(flow, from, to);
			return;
		}
	}
	if (join_loses_register(resident, state, flow->target))
		doubt_call_before(flow, to);
	*resident = both;
	enqueue(flow, to, RANK_RUN);
}

/* A loop that probes the stack ends when the stack pointer equals another register. */
static void branch(struct flow_analysis *flow, uint32_t from, uint32_t to,
		   const struct frame_state *state, enum condition if_equal)
{
	const struct block *block = &flow->graph.blocks[from];
	/* The branch itself compares, or the instruction before it. */
	const struct instruction *test =
		block->last - (block->last > block->first && !block->last->effect_count);

	if (to == NO_BLOCK) {
		orphans_note_exit(flow, state, WAY_OUTSIDE_JUMP);
	} else if (block->last->condition == if_equal && test->effect_count &&
		   test->effects->op == EFFECT_COMPARE &&
		   value_base(state->registers[test->effects->reg]) == BASE_CFA) {
		struct frame_state equal = *state;

		equal.registers[flow->target->stack_pointer] = equal.registers[test->effects->reg];
		pass_on(flow, from, to, &equal);
	} else {
		pass_on(flow, from, to, state);
	}
}

static void resume_at_label(struct flow_analysis *flow, uint32_t index,
			    const struct frame_state *state)
{
	uint32_t next = flow->graph.blocks[index].next;
	const struct frame_state *resident = flow_state(flow, flow->graph.blocks[next].landing);

	if (!resident || (!stack_pointers_differ(resident, state, flow->target) &&
			  !join_loses_register(resident, state, flow->target) &&
			  fit_of_join(resident, state, flow->target) != FIT_NONE))
		pass_on(flow, index, next, state);
}

/* Such a trap marks a call that never returns, or is padding. What follows is unrelated. */
static bool is_trap_after_call(const struct flow_analysis *flow, uint32_t index)
{
	const struct block *blocks = flow->graph.blocks;
	uint32_t parent = flow->visits[index].parent;

	return blocks[index].first->flow == FLOW_BREAK && parent != NO_BLOCK &&
	       flow_may_not_resume(blocks[parent].last->flow);
}

static void leave_call(struct flow_analysis *flow, uint32_t index, const struct frame_state *state)
{
	const struct block *block = &flow->graph.blocks[index];

	if (block->last->flow == FLOW_CALL)
		orphans_note_exit(flow, state, WAY_EXCEPTION);
	if (block->target != NO_BLOCK)
		enqueue(flow, block->target, RANK_CALLED);
	if (block->next == NO_BLOCK || flow->findings[index] & NEVER_RESUMES ||
	    is_trap_after_call(flow, index))
		return;
	if (flow_resumes_at_label(flow, block))
		enqueue(flow, index, RANK_RESUME);
	else
		pass_on(flow, index, block->next, state);
}

static void leave_block(struct flow_analysis *flow, uint32_t index, const struct frame_state *state)
{
	const struct block *block = &flow->graph.blocks[index];
	enum fit fit;

	switch (block->last->flow) {
	case FLOW_BRANCH:
		branch(flow, index, block->target, state, CONDITION_EQUAL);
		branch(flow, index, block->next, state, CONDITION_UNEQUAL);
		break;
	case FLOW_NEXT:
		branch(flow, index, block->next, state, CONDITION_EQUAL);
		break;
	case FLOW_JUMP:
		branch(flow, index, block->target, state, CONDITION_EQUAL);
		break;
	case FLOW_INDIRECT:
		orphans_note_exit(flow, state, WAY_INDIRECT_JUMP);
		break;
	case FLOW_CALL:
	case FLOW_BREAK:
		leave_call(flow, index, state);
		break;
	case FLOW_RETURN:
		fit = fit_of_return(state, block, flow->target);
		flow->visits[index].returns = fit >= FIT_FRAME;
		if (fit == FIT_NONE)
			contradict(flow, index, NO_BLOCK);
		break;
	default:
		break;
	}
}

static void run_block(struct flow_analysis *flow, uint32_t index, struct frame_state *state)
{
	const struct block *block = &flow->graph.blocks[index];

	*state = *flow_state(flow, index);
	for (const struct instruction *at = block->first; at <= block->last; at++) {
		flow->uses_callers_frame |= !flow->entry_states && !flow->visits[index].owner &&
					    uses_callers_frame(state, at, flow->target);
		state_apply(state, flow->target, at);
	}
	flow->fuel -= block->last - block->first + 1;
}

void flow_start(struct flow_analysis *flow, uint32_t block, uint32_t owner,
		const struct frame_state *state)
{
	struct frame_state running;
	uint32_t number;

	reach(flow, block, NO_BLOCK, owner, state);
	while (queue_take(&flow->queue, &number)) {
		enum rank rank = number / flow->graph.block_count;
		uint32_t index = number % flow->graph.block_count;

		if (flow->fuel < 0)
			continue;
		if (rank != RANK_CALLED) {
			run_block(flow, index, &running);
			(rank == RANK_RUN ? leave_block : resume_at_label)(flow, index, &running);
			continue;
		}
		if (!flow_state(flow, index))
			reach(flow, index, NO_BLOCK, index, &flow->called);
		else if (index && !flow_is_settled(flow, index) &&
			 fit_of_join(flow_state(flow, index), &flow->called, flow->target) ==
				 FIT_NONE)
			contradict(flow, NO_BLOCK, index);
	}
}
