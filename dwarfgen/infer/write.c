/* Writes what inference has proved as one FDE, since lldb reads only a function's first. */
#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/infer/infer.h"
#include "dwarfgen/infer/rules.h"

/* Too much for the small stack that an add may have. */
struct work {
	const struct inference *inference;
	struct inference_cursor cursor;
	struct frame_state last;
	struct frame_rules rules, written;
};

static bool signs_with_key_b(struct work *work, const struct jitreg_code *code)
{
	for (size_t i = 0; i < code->step_count; i++)
		if (code->steps[i].op == JITREG_STEP_SIGNED)
			return code->steps[i].value;
	for (work->cursor = inference_start(work->inference); inference_next(&work->cursor);) {
		const struct effect *effect = work->cursor.instruction->effects;

		if (work->cursor.instruction->effect_count && effect->op == EFFECT_SIGN &&
		    value_base(work->cursor.state.registers[effect->reg]) == BASE_CALLER)
			return effect->value;
	}
	return false;
}

/* Padding needs no proof: it either never runs, or runs on into the code after it. */
static bool is_padding(const struct architecture *target, const struct machine_code *code,
		       uint32_t start, uint32_t end)
{
	struct instruction instruction;

	for (; start < end; start += instruction.size) {
		decode_instruction(target->instructions, code, start, &instruction);
		if (!instruction.is_padding)
			return false;
	}
	return true;
}

static void write_unproved(struct cfi_writer *fde, uint32_t start, uint32_t end,
			   struct frame_rules *written, const struct frame_rules *fallback)
{
	if (fallback)
		rules_write(fde, start, written, fallback);
	else
		cfi_write_gap(fde, start, end);
}

static void write_rules(struct cfi_writer *fde, struct work *work,
			const struct frame_rules *fallback)
{
	const struct architecture *target = fde->target;
	const struct machine_code *code = &work->inference->code;
	const struct block *blocks = work->inference->flow.graph.blocks;
	uint32_t covered = 0;

	work->written.cfa = (struct frame_rule){RULE_REGISTER, target->stack_pointer,
						target->call_push_size, 0};
	for (work->cursor = inference_start(work->inference); inference_next(&work->cursor);) {
		const struct instruction *at = work->cursor.instruction;
		uint32_t from = at->offset;

		/* Most instructions change nothing. A call has rules of its own, and ends its
		 * block. */
		if (covered == from && at->flow != FLOW_CALL &&
		    at != blocks[work->cursor.block].first &&
		    !memcmp(&work->last, &work->cursor.state, sizeof work->last)) {
			covered += at->size;
			continue;
		}
		if (!rules_find(&work->rules, &work->cursor.state, target, at->flow == FLOW_CALL))
			continue;
		work->last = work->cursor.state;
		if (covered < from && is_padding(target, code, covered, from))
			from = covered;
		if (covered < from)
			write_unproved(fde, covered, from, &work->written, fallback);
		rules_write(fde, from, &work->written, &work->rules);
		covered = at->offset + at->size;
	}
	if (!covered || !is_padding(target, code, covered, code->size))
		write_unproved(fde, covered, code->size, &work->written, fallback);
}

int inference_write(struct writer *out, const struct inference *inference,
		    const struct jitreg_code *code, const struct frame_rules *fallback,
		    struct problem *problem)
{
	const struct architecture *target = inference->flow.target;
	struct unwind_traits traits = cfi_traits_of(target, code);
	struct work *work = calloc(1, sizeof *work);
	struct cfi_writer fde;

	if (!work)
		return refuse_no_memory(problem);
	work->inference = inference;
	traits.key_b = target->signs_return_addresses && signs_with_key_b(work, code);
	cfi_begin_fde(&fde, out, target, (uintptr_t)code->start, 0, &traits);
	write_rules(&fde, work, fallback);
	cfi_end_fde(&fde, (uint32_t)code->size);
	free(work);
	return 0;
}

int infer_write_or(struct writer *out, const struct architecture *target,
		   const struct jitreg_code *code, const struct frame_rules *fallback,
		   struct problem *problem)
{
	struct inference *inference = malloc(sizeof *inference);
	int result = inference ? inference_init(inference, target, code, problem)
			       : refuse_no_memory(problem);

	if (inference && !result) {
		result = inference_write(out, inference, code, fallback, problem);
		inference_deinit(inference);
	}
	free(inference);
	return result;
}
