/* Finds the assumption behind each contradiction, so that the next round does without it.
 *
 * A state is suspect from the contradiction back to the last block that also leads to a fitting
 * return. */
#include "dwarfgen/infer/flow.h"

static void mark_paths_to_returns(struct flow_analysis *flow)
{
	struct visit *visits = flow->visits;

	for (uint32_t i = 0; i < flow->graph.block_count; i++) {
		if (!visits[i].returns)
			continue;
		for (uint32_t at = visits[i].parent; at != NO_BLOCK && !visits[at].returns;
		     at = visits[at].parent)
			visits[at].returns = true;
	}
}

static bool is_suspect(const struct flow_analysis *flow, uint32_t block)
{
	return block != NO_BLOCK && !flow->visits[block].returns;
}

/* Blames calls on the way to a block: the nearest that resumes at a label, or else every one. */
static bool blame_calls(struct flow_analysis *flow, uint32_t block, bool at_label)
{
	bool found = false;

	for (; is_suspect(flow, block) && flow->fuel-- > 0; block = flow->visits[block].parent) {
		uint32_t parent = flow->visits[block].parent;

		if (parent == NO_BLOCK || flow->visits[block].is_blamed)
			return found || flow->visits[block].is_blamed;

		const struct block *caller = &flow->graph.blocks[parent];

		if (at_label ? !flow_resumes_at_label(flow, caller)
			     : !flow_may_not_resume(caller->last->flow))
			continue;
		flow->findings[parent] |= NEVER_RESUMES;
		flow->findings[block] |= DOUBTED;
		flow->visits[block].is_blamed = found = true;
		if (at_label)
			break;
	}
	return found;
}

static void refute_path(struct flow_analysis *flow, uint32_t block)
{
	for (; is_suspect(flow, block) && !(flow->findings[block] & REFUTED);
	     block = flow->visits[block].parent)
		flow->findings[block] |= REFUTED;
}

/* Code that the entry does not reach is more likely to be data than the entry's code is to be
 * wrong. */
static void blame_newcomer(struct flow_analysis *flow, uint32_t block)
{
	if (flow_may_not_resume(flow->graph.blocks[block].last->flow))
		flow->findings[block] |= NEVER_RESUMES;
	else if (!blame_calls(flow, block, true) && !blame_calls(flow, block, false))
		flow->findings[block] |= REFUTED;
}

static void blame(struct flow_analysis *flow, struct contradiction found)
{
	if (found.to != NO_BLOCK && flow_is_settled(flow, found.to)) {
		blame_newcomer(flow, found.from);
		return;
	}
	if (found.from != NO_BLOCK && found.to != NO_BLOCK &&
	    flow_may_not_resume(flow->graph.blocks[found.from].last->flow)) {
		flow->findings[found.from] |= NEVER_RESUMES;
		return;
	}
	if (blame_calls(flow, found.to, true) || blame_calls(flow, found.from, true))
		return;

	bool in_arriving = blame_calls(flow, found.from, false);

	if (blame_calls(flow, found.to, false) || in_arriving)
		return;
	if (found.to == NO_BLOCK)
		refute_path(flow, found.from);
	else
		flow->findings[found.to] |= found.from == NO_BLOCK ? REFUTED : CONTESTED;
}

void blame_contradictions(struct flow_analysis *flow)
{
	const struct contradiction *found = (const void *)flow->contradictions.bytes;

	mark_paths_to_returns(flow);
	for (size_t i = 0; i < flow->contradictions.size / sizeof *found; i++)
		blame(flow, found[i]);
}
