/* Writes what inference has proved as one FDE, since lldb reads only a function's first. */
#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/infer/infer.h"
#include "dwarfgen/infer/rules.h"

static bool signs_with_key_b(const struct inference *inference, const struct jitreg_code *code)
{
	struct inference_cursor cursor = inference_start(inference);

	for (size_t i = 0; i < code->step_count; i++)
		if (code->steps[i].op == JITREG_STEP_SIGNED)
			return code->steps[i].value;
	while (inference_next(&cursor)) {
		const struct effect *effect = cursor.instruction->effects;

		if (cursor.instruction->effect_count && effect->op == EFFECT_SIGN &&
		    value_base(cursor.state.registers[effect->reg]) == BASE_CALLER)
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

/* V8 keeps it in another register while it copies the arguments and the return address down the
 * stack. Those stores have an index, so inference does not see the old return address go. */
static bool rests_on_old_stack_pointer(const struct frame_rules *rules,
				       const struct architecture *target)
{
	return rules->cfa.kind == RULE_REGISTER && rules->cfa.reg != target->stack_pointer &&
	       rules->cfa.reg != target->frame_pointer;
}

static void write_rules(struct cfi_writer *fde, const struct inference *inference,
			const struct frame_rules *fallback)
{
	const struct architecture *target = fde->target;
	const struct machine_code *code = &inference->code;
	struct inference_cursor cursor = inference_start(inference);
	const struct block *blocks = inference->flow.graph.blocks;
	struct frame_state last = {0};
	struct frame_rules rules;
	struct frame_rules written = {
		.cfa = {RULE_REGISTER, target->stack_pointer, target->call_push_size, 0}};
	uint32_t covered = 0;

	while (inference_next(&cursor)) {
		const struct instruction *at = cursor.instruction;
		uint32_t from = at->offset;

		/* Most instructions change nothing. A call has rules of its own, and ends its
		 * block. */
		if (covered == from && at->flow != FLOW_CALL && at != blocks[cursor.block].first &&
		    !memcmp(&last, &cursor.state, sizeof last)) {
			covered += at->size;
			continue;
		}
		if (!rules_find(&rules, &cursor.state, target, at->flow == FLOW_CALL) ||
		    (fallback && rests_on_old_stack_pointer(&rules, target)))
			continue;
		last = cursor.state;
		if (covered < from && is_padding(target, code, covered, from))
			from = covered;
		if (covered < from)
			write_unproved(fde, covered, from, &written, fallback);
		rules_write(fde, from, &written, &rules);
		covered = at->offset + at->size;
	}
	if (!covered || !is_padding(target, code, covered, code->size))
		write_unproved(fde, covered, code->size, &written, fallback);
}

int infer_write_or(struct writer *out, const struct architecture *target,
		   const struct jitreg_code *code, const struct frame_rules *fallback,
		   struct problem *problem)
{
	struct unwind_traits traits = {.return_column = target->return_column};
	struct inference inference;
	struct cfi_writer fde;
	int result = inference_init(&inference, target, code, problem);

	if (result)
		return result;
	traits.key_b = target->signs_return_addresses && signs_with_key_b(&inference, code);
	cfi_begin_fde(&fde, out, target, (uintptr_t)code->start, 0, &traits);
	write_rules(&fde, &inference, fallback);
	cfi_end_fde(&fde, (uint32_t)code->size);
	inference_deinit(&inference);
	return 0;
}
