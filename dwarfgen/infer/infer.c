#include "dwarfgen/infer/infer.h"

#include "dwarfgen/base/limits.h"
#include "dwarfgen/cfi/steps.h"

#include <errno.h>

/* Compiled code takes about 2 runs of each instruction, and nearly always one round. */
enum { ROUND_LIMIT = 8, FUEL_PER_INSTRUCTION = 64, FUEL_AT_LEAST = 40000 };

static int check_steps(const struct architecture *target, const struct jitreg_code *code,
		       struct problem *problem)
{
	uint8_t storage[256];
	struct writer unused;

	for (size_t i = 0; i < code->step_count; i++) {
		const struct jitreg_step *step = &code->steps[i];

		if (step->offset)
			return refuse(
				problem, EINVAL,
				"steps[%zu].offset is %u, but JITREG_UNWIND_INFER takes steps "
				"at offset 0 only",
				i, step->offset);
		if (step->op == JITREG_STEP_REMEMBER || step->op == JITREG_STEP_RECALL)
			return refuse(problem, EINVAL,
				      "steps[%zu].op is %u, but JITREG_UNWIND_INFER has no use for "
				      "a remembered state",
				      i, step->op);
	}
	writer_init(&unused, storage, sizeof storage);

	int result = steps_write(&unused, target, code, problem);

	writer_deinit(&unused);
	return result;
}

/* True once a round has ended without a contradiction. */
static bool run_rounds(struct flow_analysis *flow, bool with_orphans)
{
	int64_t fuel =
		FUEL_AT_LEAST + (int64_t)FUEL_PER_INSTRUCTION * flow->graph.instruction_count;

	memset(flow->findings, 0, flow->graph.block_count);
	flow->fuel = fuel;
	for (int round = 0; round < ROUND_LIMIT && !(flow->findings[0] & REFUTED); round++) {
		memset(flow->visits, 0, flow->graph.block_count * sizeof *flow->visits);
		flow->states.size = flow->contradictions.size = flow->candidate_count =
			flow->entry_states = 0;
		flow->candidates_overflowed = flow->can_improve = false;
		flow->trial_fuel = fuel / 4;
		flow_start(flow, 0, 0, &flow->entry);
		if (with_orphans && !flow->contradictions.size)
			orphans_adopt(flow);
		blame_contradictions(flow);
		if (flow->fuel < 0)
			return false;
		if (!flow->contradictions.size && (!flow->can_improve || round >= ROUND_LIMIT / 2))
			return true;
	}
	return false;
}

static int analyse(struct inference *inference, const struct jitreg_code *code,
		   struct problem *problem)
{
	struct flow_analysis *flow = &inference->flow;
	size_t count = flow->graph.block_count;

	flow->visits = malloc(count * sizeof *flow->visits);
	flow->findings = malloc(count);
	flow->candidates = malloc(CANDIDATE_LIMIT * sizeof *flow->candidates);
	if (!flow->visits || !flow->findings || !flow->candidates ||
	    !queue_init(&flow->queue, RANK_COUNT * count))
		return refuse_no_memory(problem);

	state_init(&flow->entry, flow->target, code->steps, code->step_count);
	state_init(&flow->called, flow->target, NULL, 0);

	/* If only the unreached bytes keep it from settling, it does without them. */
	bool is_settled = run_rounds(flow, true) || (flow->entry_states && run_rounds(flow, false));

	if (flow->states.error == E2BIG)
		return refuse(problem, E2BIG, "its %zu basic blocks are too many for inference",
			      count);
	if (flow->states.error || flow->contradictions.error || flow->forks.error)
		return refuse_no_memory(problem);
	inference->confirmed = is_settled && flow->visits[0].returns;
	/* Code that works in a frame that it did not make may have been entered by a jump. */
	inference->is_void = !is_settled || (flow->uses_callers_frame && !inference->confirmed &&
					     !code->step_count);
	return 0;
}

int inference_init(struct inference *inference, const struct architecture *target,
		   const struct jitreg_code *code, struct problem *problem)
{
	struct machine_code machine = {description_bytes(code), (uint32_t)code->size,
				       (uintptr_t)code->start, code->data, code->data_count};

	if (!target->instructions)
		return refuse(problem, ENOTSUP,
			      "unwind is JITREG_UNWIND_INFER, which needs Zydis for %s, but this "
			      "build is configured --without-zydis",
			      target->name);
	if (code->size > LIMIT_INFERRED_SIZE)
		return refuse_past_limit(problem, "with JITREG_UNWIND_INFER, size", code->size,
					 LIMIT_INFERRED_SIZE);

	int result = check_steps(target, code, problem);

	if (result)
		return result;
	memset(inference, 0, sizeof *inference);
	inference->code = machine;
	inference->flow.target = target;
	result = graph_init(&inference->flow.graph, target->instructions, &machine, problem);
	if (!result)
		result = analyse(inference, code, problem);
	if (result)
		inference_deinit(inference);
	return result;
}

void inference_deinit(struct inference *inference)
{
	struct flow_analysis *flow = &inference->flow;

	graph_deinit(&flow->graph);
	queue_deinit(&flow->queue);
	writer_deinit(&flow->states);
	writer_deinit(&flow->contradictions);
	writer_deinit(&flow->forks);
	free(flow->visits);
	free(flow->findings);
	free(flow->candidates);
}

static uint32_t first_with_state(const struct flow_analysis *flow, uint32_t block)
{
	while (block < flow->graph.block_count && !flow->visits[block].state)
		block++;
	return block;
}

bool inference_next(struct inference_cursor *cursor)
{
	const struct flow_analysis *flow = &cursor->inference->flow;
	const struct block *blocks = flow->graph.blocks;
	const struct instruction *at = cursor->instruction;

	if (cursor->inference->is_void)
		return false;
	if (!at)
		cursor->next_block = first_with_state(flow, 0);

	bool is_last_block = cursor->next_block == flow->graph.block_count;

	/* Where blocks overlap, the later one has the say. */
	if (at && at < blocks[cursor->block].last &&
	    (is_last_block || at[1].offset < blocks[cursor->next_block].first->offset)) {
		state_apply(&cursor->state, flow->target, at);
		cursor->instruction++;
		return true;
	}
	if (is_last_block)
		return false;
	cursor->block = cursor->next_block;
	cursor->next_block = first_with_state(flow, cursor->block + 1);
	cursor->instruction = blocks[cursor->block].first;
	cursor->state = *flow_state(flow, cursor->block);
	return true;
}
