#include "dwarfgen/infer/graph.h"

#include "dwarfgen/infer/queue.h"

/* What is known of one byte of the code. */
struct byte {
	uint32_t index : 25; /* Of the instruction that starts here; later, of the block. */
	uint32_t starts_instruction : 1, starts_block : 1, is_label : 1;
	uint32_t is_code : 1, is_data : 1, is_table : 1;
	uint32_t is_marked : 1; /* The description says that it is data. */
};

struct discovery {
	const struct instruction_set *set;
	const struct machine_code *code;
	struct graph *graph;
	struct byte *bytes;
	struct writer pending;	  /* Offsets to decode from. */
	struct queue after_calls; /* The same, if the call before them comes back. */
	bool is_past_entry;	  /* All that the entry reaches is decoded. */
	size_t examined;	  /* The instructions whose references have been followed. */
};

static struct instruction *instruction_at(const struct graph *graph, size_t index)
{
	return (struct instruction *)graph->instructions.bytes + index;
}

static void start_block(struct discovery *state, uint32_t offset)
{
	state->graph->block_count += !state->bytes[offset].starts_block;
	state->bytes[offset].starts_block = true;
}

static void add_pending(struct discovery *state, uint32_t offset, bool is_label)
{
	if (!state->bytes[offset].starts_instruction)
		writer_u32(&state->pending, offset);
	start_block(state, offset);
	state->bytes[offset].is_label |= is_label;
}

static bool has_code_target(const struct instruction *instruction)
{
	return instruction->target != OUTSIDE && !instruction->reference &&
	       (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP ||
		instruction->flow == FLOW_CALL);
}

static bool is_inside_instruction(const struct discovery *state, uint32_t offset)
{
	return state->bytes[offset].is_code && !state->bytes[offset].starts_instruction;
}

static bool cannot_be_code(const struct discovery *state, const struct instruction *instruction,
			   bool is_after_call)
{
	for (uint32_t i = 0; i < instruction->size; i++) {
		struct byte byte = state->bytes[instruction->offset + i];

		if (byte.is_marked || (is_after_call && byte.is_data) ||
		    (state->is_past_entry && byte.is_code && !instruction->is_padding))
			return true;
	}
	return has_code_target(instruction) &&
	       (instruction->target < instruction->offset || state->is_past_entry) &&
	       is_inside_instruction(state, instruction->target);
}

static void decode_run(struct discovery *state, uint32_t offset, bool is_after_call)
{
	struct graph *graph = state->graph;

	while (!state->bytes[offset].starts_instruction) {
		struct instruction *at = writer_extend(&graph->instructions, sizeof *at);

		if (!at)
			return;
		decode_instruction(state->set, state->code, offset, at);
		if (cannot_be_code(state, at, is_after_call))
			*at = (struct instruction){.offset = offset,
						   .target = OUTSIDE,
						   .size = 1,
						   .flow = FLOW_INVALID};
		state->bytes[offset].index = graph->instruction_count++;
		state->bytes[offset].starts_instruction = true;
		for (uint32_t end = offset + at->size; offset < end; offset++)
			state->bytes[offset].is_code = true;
		if (has_code_target(at))
			add_pending(state, at->target, true);
		if (!flow_goes_on(at->flow) || offset == state->code->size)
			return;
		if (at->flow != FLOW_NEXT)
			start_block(state, offset);
		if (flow_may_not_resume(at->flow)) {
			queue_add(&state->after_calls, offset);
			return;
		}
	}
	start_block(state, offset);
}

static void mark_data(struct discovery *state, uint32_t offset, uint32_t size)
{
	for (uint32_t end = min_u64(offset + size, state->code->size); offset < end; offset++)
		state->bytes[offset].is_data = true;
}

/* Reads addresses, or distances from the table's start, for as long as they point into the code. */
static void read_table(struct discovery *state, uint32_t table, uint32_t width)
{
	const struct machine_code *code = state->code;

	for (uint32_t at = table; width <= code->size - at; at += width) {
		uint64_t target = width == sizeof(uint64_t)
					  ? load_u64(code->bytes + at) - code->address
					  : table + (uint64_t)(int32_t)load_u32(code->bytes + at);

		if (target >= code->size || (target >= table && target < at + width) ||
		    state->bytes[at].is_table || state->bytes[at].is_label ||
		    (state->is_past_entry && is_inside_instruction(state, (uint32_t)target)))
			return;
		state->bytes[at].is_table = true;
		mark_data(state, at, width);
		add_pending(state, (uint32_t)target, true);
	}
}

static void follow_reference(struct discovery *state, const struct instruction *instruction)
{
	if (instruction->target == OUTSIDE)
		return;
	if (instruction->reference == REFERENCE_DATA) {
		mark_data(state, instruction->target, instruction->data_size);
	} else if (instruction->reference == REFERENCE_ADDRESS) {
		read_table(state, instruction->target, sizeof(uint64_t));
		read_table(state, instruction->target, sizeof(uint32_t));
	}
}

static void decode_reachable(struct discovery *state, uint32_t offset)
{
	struct writer *pending = &state->pending;

	add_pending(state, offset, false);
	for (;;) {
		if (pending->size) {
			pending->size -= sizeof offset;
			decode_run(state, load_u32(pending->bytes + pending->size), false);
		} else if (state->examined < state->graph->instruction_count) {
			follow_reference(state, instruction_at(state->graph, state->examined++));
		} else if (queue_take(&state->after_calls, &offset)) {
			decode_run(state, offset, true);
		} else {
			return;
		}
	}
}

static void decode_all(struct discovery *state)
{
	for (size_t i = 0; i < state->code->data_count; i++)
		for (uint32_t at = state->code->data[i].start; at < state->code->data[i].end; at++)
			state->bytes[at].is_marked = state->bytes[at].is_data = true;
	for (uint32_t offset = 0; offset < state->code->size; offset++) {
		if (offset && (state->bytes[offset].is_code || state->bytes[offset].is_data))
			continue;
		decode_reachable(state, offset);
		state->is_past_entry = true;
		if (state->graph->instructions.error || state->pending.error)
			return;
	}
}

static void fill_block(const struct discovery *state, struct block *block, uint32_t offset)
{
	const struct instruction *at = instruction_at(state->graph, state->bytes[offset].index);

	*block = (struct block){
		.first = at, .is_label = state->bytes[offset].is_label, .is_padding = true};
	for (;; at++) {
		offset += at->size;
		block->is_padding &= at->is_padding;
		if (at->flow != FLOW_NEXT || offset == state->code->size ||
		    state->bytes[offset].starts_block)
			break;
	}
	block->last = at;
}

static void link_blocks(const struct discovery *state, uint32_t count)
{
	struct block *blocks = state->graph->blocks;

	for (uint32_t i = count; i--;) {
		struct block *block = &blocks[i];
		const struct instruction *last = block->last;
		uint32_t end = last->offset + last->size;
		bool has_next = flow_goes_on(last->flow) && end < state->code->size;

		block->next = has_next ? state->bytes[end].index : NO_BLOCK;
		block->target = has_code_target(last) ? state->bytes[last->target].index : NO_BLOCK;
		block->landing = block->is_padding && has_next ? blocks[block->next].landing : i;
		if (has_next && !block->is_padding && !flow_may_not_resume(last->flow))
			blocks[block->next].is_continued = true;
	}
}

static bool make_blocks(struct discovery *state)
{
	struct graph *graph = state->graph;
	uint32_t count = 0;

	graph->blocks = calloc(graph->block_count, sizeof *graph->blocks);
	if (!graph->blocks)
		return false;
	for (uint32_t offset = 0; offset < state->code->size; offset++) {
		if (!state->bytes[offset].starts_block)
			continue;
		fill_block(state, &graph->blocks[count], offset);
		state->bytes[offset].index = count++;
	}
	link_blocks(state, count);
	return true;
}

int graph_init(struct graph *graph, const struct instruction_set *set,
	       const struct machine_code *code, struct problem *problem)
{
	struct discovery state = {.set = set, .code = code, .graph = graph};
	uint32_t storage[32];

	*graph = (struct graph){0};
	state.bytes = calloc(code->size, sizeof *state.bytes);
	if (!state.bytes || !queue_init(&state.after_calls, code->size)) {
		free(state.bytes);
		return refuse_no_memory(problem);
	}
	writer_init(&state.pending, storage, sizeof storage);
	decode_all(&state);

	bool is_made = !graph->instructions.error && !state.pending.error && make_blocks(&state);

	writer_deinit(&state.pending);
	queue_deinit(&state.after_calls);
	free(state.bytes);
	return is_made ? 0 : refuse_no_memory(problem);
}

void graph_deinit(struct graph *graph)
{
	writer_deinit(&graph->instructions);
	free(graph->blocks);
}
