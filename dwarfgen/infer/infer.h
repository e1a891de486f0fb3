/* Derives unwind rules from machine code, in time that is linear in its size.
 *
 * Code that cannot be proved gets no state, and so no rule. Only code->size bytes are read. */
#ifndef DWARFGEN_INFER_INFER_H
#define DWARFGEN_INFER_INFER_H

#include "dwarfgen/infer/flow.h"

enum { LIMIT_INFERRED_SIZE = 1 << 24 };

struct inference {
	struct machine_code code;
	struct flow_analysis flow;
	bool is_void;	/* Nothing is proved. */
	bool confirmed; /* The state at entry leads to a return that fits it. */
};

/* Uses the description's start, size, bytes, data and steps. After a success, call
 * inference_deinit(). */
int inference_init(struct inference *inference, const struct architecture *target,
		   const struct jitreg_code *code, struct problem *problem);
void inference_deinit(struct inference *inference);

/* Goes through the instructions that have a state, in order of offset. */
struct inference_cursor {
	const struct inference *inference;
	const struct instruction *instruction;
	struct frame_state state; /* Before the instruction runs. */
	uint32_t block, next_block;
};

static inline struct inference_cursor inference_start(const struct inference *inference)
{
	return (struct inference_cursor){.inference = inference};
}

bool inference_next(struct inference_cursor *cursor);

struct frame_rules;

/* Writes one FDE for the whole code. What is not proved gets the fallback, or if that is NULL a gap
 * as cfi/rows.h describes it. */
int inference_write(struct writer *out, const struct inference *inference,
		    const struct jitreg_code *code, const struct frame_rules *fallback,
		    struct problem *problem);

/* Infers, and then does that. */
int infer_write_or(struct writer *out, const struct architecture *target,
		   const struct jitreg_code *code, const struct frame_rules *fallback,
		   struct problem *problem);

static inline int infer_write(struct writer *out, const struct architecture *target,
			      const struct jitreg_code *code, struct problem *problem)
{
	return infer_write_or(out, target, code, NULL, problem);
}

#endif
