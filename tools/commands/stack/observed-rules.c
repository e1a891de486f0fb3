#include "tools/commands/stack/observed-rules.h"

#include "dwarfgen/base/dwarf-names.h"

/* Registers are saved near the return address. An entry from native code saves the most. */
enum { WORD = 8, SLOTS_TO_SEARCH = 24 };

struct search {
	const struct observed_frames *frames;
	unsigned base; /* The CFA is this register plus offset. */
	int32_t offset;
};

static bool callers_value(const struct search *search, size_t sample, unsigned column,
			  uint64_t *value)
{
	const struct registers *caller = search->frames->samples[sample] + 1;

	*value = caller->pc;
	return column == search->frames->target->return_column ||
	       registers_get(caller, column, value);
}

static uint64_t cfa_of(const struct search *search, size_t sample)
{
	return search->frames->samples[sample]->values[search->base] + search->offset;
}

static bool is_in_slot(const struct search *search, unsigned column, int32_t slot)
{
	const struct observed_frames *frames = search->frames;
	uint64_t wanted, found;

	for (size_t i = 0; i < frames->count; i++) {
		uint64_t address = cfa_of(search, i) + slot;

		if (address < frames->samples[i]->values[frames->target->stack_pointer] ||
		    !callers_value(search, i, column, &wanted) ||
		    !memory_u64(frames->memory, address, &found) || found != wanted)
			return false;
	}
	return true;
}

static bool is_in_register(const struct search *search, unsigned column, unsigned holder)
{
	uint64_t wanted, found;

	for (size_t i = 0; i < search->frames->count; i++)
		if (!callers_value(search, i, column, &wanted) ||
		    !registers_get(search->frames->samples[i], holder, &found) || found != wanted)
			return false;
	return true;
}

/* A stale frame pointer may lead to an equal return address, but not to one within the frame. */
static bool has_frame_pointer(const struct search *search)
{
	const struct architecture *target = search->frames->target;

	for (size_t i = 0; i < search->frames->count; i++) {
		const struct registers *frame = search->frames->samples[i];

		if (!(frame->known & BIT(search->base)) ||
		    cfa_of(search, i) > frame[1].values[target->stack_pointer])
			return false;
	}
	return is_in_slot(search, target->return_column, -WORD);
}

static struct search find_cfa(const struct observed_frames *frames)
{
	const struct architecture *target = frames->target;
	const struct registers *frame = frames->samples[0];
	struct search search = {frames, target->frame_pointer, target->frame_pointer_cfa};
	unsigned sp = target->stack_pointer;

	if (has_frame_pointer(&search))
		return search;
	return (struct search){frames, sp, (int32_t)(frame[1].values[sp] - frame->values[sp])};
}

static struct jitreg_step find_place(const struct search *search, unsigned column)
{
	if (column != search->frames->target->return_column &&
	    is_in_register(search, column, column))
		return (struct jitreg_step){0, JITREG_STEP_RESTORED, column, 0};
	for (int32_t slot = -WORD; slot >= -WORD * SLOTS_TO_SEARCH; slot -= WORD)
		if (is_in_slot(search, column, slot))
			return (struct jitreg_step){0, JITREG_STEP_SAVED, column, slot};
	for (unsigned holder = 0; holder < search->frames->target->general_count; holder++)
		if (is_in_register(search, column, holder))
			return (struct jitreg_step){0, JITREG_STEP_MOVED, column, (int32_t)holder};
	return (struct jitreg_step){0, JITREG_STEP_LOST, column, 0};
}

/* For an innermost frame, lldb prefers its own reading of the code to the usual rule for a frame
 * pointer. It assumes that rule at the next instruction, and takes a step that comes to an equal
 * CFA in another symbol for a call. A CFA that is one word lower avoids both. */
static void lower_cfa(const struct architecture *target, struct observed_rules *rules)
{
	static const uint8_t add_word[] = {DW_OP_plus_uconst, WORD};
	static const struct jitreg_expression true_cfa = {add_word, sizeof add_word};
	bool has_stack_pointer = false;

	rules->steps[0].value -= WORD;
	for (size_t i = 1; i < rules->count; i++) {
		rules->steps[i].value += rules->steps[i].op == JITREG_STEP_SAVED ? WORD : 0;
		has_stack_pointer |= rules->steps[i].reg == target->stack_pointer;
	}
	if (has_stack_pointer)
		return;
	rules->expression = &true_cfa;
	rules->steps[rules->count++] =
		(struct jitreg_step){0, JITREG_STEP_COMPUTED, target->stack_pointer, 0};
}

void observe_rules(const struct observed_frames *frames, struct observed_rules *rules)
{
	const struct architecture *target = frames->target;

	*rules = (struct observed_rules){.steps[0].op = JITREG_STEP_OUTERMOST, .count = 1};
	if (!frames->count)
		return;

	struct search search = find_cfa(frames);
	struct jitreg_step return_address = find_place(&search, target->return_column);

	if (return_address.op == JITREG_STEP_LOST || search.offset < 0)
		return;
	rules->steps[0] = (struct jitreg_step){0, JITREG_STEP_CFA, search.base, search.offset};
	rules->steps[rules->count++] = return_address;
	for (unsigned column = 0; column < target->general_count; column++) {
		if (!(target->callee_saved & BIT(column)) || column == target->return_column)
			continue;

		struct jitreg_step step = find_place(&search, column);

		/* An interpreter may keep its caller's stack pointer, which is else the CFA. */
		if (step.op == JITREG_STEP_SAVED ||
		    (column != target->stack_pointer && step.op != JITREG_STEP_RESTORED))
			rules->steps[rules->count++] = step;
	}
	if (search.base == target->frame_pointer)
		lower_cfa(target, rules);
}
