/* Carries states from block to block until they hold on every path.
 *
 * Whether a call comes back cannot be seen, so it is assumed, and every return and every join of
 * paths tests that. Contradictions are noted here, and blame.c draws the consequences. */
#ifndef DWARFGEN_INFER_FLOW_H
#define DWARFGEN_INFER_FLOW_H

#include "dwarfgen/infer/graph.h"
#include "dwarfgen/infer/queue.h"
#include "dwarfgen/infer/state.h"

/* What one round of the analysis finds out about a block. */
struct visit {
	uint32_t state;	 /* One more than its index in states; 0 until it is reached. */
	uint32_t parent; /* The block that reached it first, or NO_BLOCK. */
	uint32_t owner;	 /* The block at which its function is called: code may hold several. */
	uint32_t trial;	 /* The last trial that came by. */
	bool returns;	 /* It lies on a path to a return that fits. */
	bool is_blamed;
};

/* What earlier rounds have found out. */
enum {
	NEVER_RESUMES = 1, /* Its call does not come back with the same frame. */
	CONTESTED = 2,	   /* Paths with different frames really meet here. */
	DOUBTED = 4,	   /* The call before it is blamed, so only evidence can give it a state. */
	REFUTED = 8,	   /* Its state leads to a return that does not fit. */
};

/* A state that did not fit the block that it flowed to, or a return if that is NO_BLOCK. */
struct contradiction {
	uint32_t from, to;
};

/* How control may come to a block that no direct jump reaches, the likeliest way first. */
enum way_in { WAY_INDIRECT_JUMP, WAY_EXCEPTION, WAY_OUTSIDE_JUMP, WAY_CALL };

struct candidate {
	struct frame_state state;
	enum way_in way;
};

enum { CANDIDATE_LIMIT = 12 };

/* The queue holds blocks by these ranks, and by offset within each. What is surest goes first. */
enum rank { RANK_RUN, RANK_RESUME, RANK_CALLED, RANK_COUNT };

struct flow_analysis {
	const struct architecture *target;
	struct graph graph;
	struct visit *visits;
	uint8_t *findings;
	struct queue queue;
	struct writer states, contradictions, forks;
	int64_t fuel;	       /* Instructions left to run. It keeps the time linear. */
	int64_t trial_fuel;    /* The same for one round's trials. */
	uint32_t entry_states; /* The states up to this number follow from the entry alone. 0 until
				  they are settled. */
	uint32_t trial_count, candidate_count;
	bool uses_callers_frame, candidates_overflowed;
	bool can_improve; /* The states hold, but another round would lose fewer registers. */
	struct candidate *candidates, chosen;
	struct frame_state entry, called; /* At the first instruction, and just after any call. */
};

static inline struct frame_state *flow_state(const struct flow_analysis *flow, uint32_t block)
{
	uint32_t number = flow->visits[block].state;

	return number ? (struct frame_state *)flow->states.bytes + number - 1 : NULL;
}

/* Whether the block ends in a call that is followed by code that jumps reach, as a call that never
 * returns often is. */
static inline bool flow_resumes_at_label(const struct flow_analysis *flow,
					 const struct block *block)
{
	const struct block *blocks = flow->graph.blocks;

	return flow_may_not_resume(block->last->flow) && block->next != NO_BLOCK &&
	       blocks[blocks[block->next].landing].is_label;
}

/* Whether the block's state is settled. Code that the entry does not reach may be data, so it must
 * not take rules away there. */
static inline bool flow_is_settled(const struct flow_analysis *flow, uint32_t block)
{
	return flow->visits[block].state - 1 < flow->entry_states;
}

/* Gives a block a state, and follows it as far as it goes. */
void flow_start(struct flow_analysis *flow, uint32_t block, uint32_t owner,
		const struct frame_state *state);

enum fit {
	FIT_NONE,    /* They contradict each other. */
	FIT_UNKNOWN, /* Too little is known to tell. */
	FIT_FRAME,   /* They agree on the CFA and the return address. */
	FIT_EXACT,   /* And on the stack pointer and the saved registers. */
};

enum fit fit_of_join(const struct frame_state *resident, const struct frame_state *arriving,
		     const struct architecture *target);
enum fit fit_of_return(const struct frame_state *state, const struct block *block,
		       const struct architecture *target);

/* Whether it addresses memory through a frame pointer that it has not set. */
bool uses_callers_frame(const struct frame_state *state, const struct instruction *instruction,
			const struct architecture *target);

/* orphans.c: gives states to the blocks that direct jumps do not reach. */
void orphans_note_exit(struct flow_analysis *flow, const struct frame_state *state,
		       enum way_in way);
void orphans_adopt(struct flow_analysis *flow);

/* blame.c: turns the round's contradictions into findings. */
void blame_contradictions(struct flow_analysis *flow);

#endif
