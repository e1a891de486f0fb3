/* Splits machine code into basic blocks, without regard to its frame.
 *
 * What the entry reaches is decoded first, and what follows a call only after all that jumps lead
 * to. The bytes that are left may be data, or code that only a table or an exception reaches, so
 * they are decoded too: a block is no proof of code. Blocks are in order of offset, and may
 * overlap. But what comes later is no code if it runs or jumps back into the middle of an
 * instruction. No offset is decoded twice. */
#ifndef DWARFGEN_INFER_GRAPH_H
#define DWARFGEN_INFER_GRAPH_H

#include "dwarfgen/arch/instruction.h"
#include "dwarfgen/base/problem.h"
#include "dwarfgen/base/writer.h"

#define NO_BLOCK UINT32_MAX

struct block {
	const struct instruction *first, *last;
	uint32_t next, target; /* Where it falls through, and where it jumps or calls. */
	uint32_t landing;      /* The first block that is no padding, from this one on. */
	bool is_label;	       /* A jump or a table in the code names it. */
	bool is_continued;     /* The block before it runs on into it, other than after a call. */
	bool is_padding;
};

struct graph {
	struct block *blocks;
	uint32_t block_count, instruction_count;
	struct writer instructions;
};

/* Call graph_deinit() whether or not it succeeds. */
int graph_init(struct graph *graph, const struct instruction_set *set,
	       const struct machine_code *code, struct problem *problem);
void graph_deinit(struct graph *graph);

static inline bool flow_may_not_resume(enum flow flow)
{
	return flow == FLOW_CALL || flow == FLOW_BREAK;
}

static inline bool flow_goes_on(enum flow flow)
{
	return flow == FLOW_NEXT || flow == FLOW_BRANCH || flow_may_not_resume(flow);
}

#endif
