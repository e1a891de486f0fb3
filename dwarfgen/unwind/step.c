#include "dwarfgen/unwind/step.h"

#include "dwarfgen/cfi/detours.h"
#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/unwind/expression.h"
#include "dwarfgen/unwind/saved-registers.h"

static inline enum jitreg_walk_end evaluate(struct unwind_step *step,
					    const struct unwind_rule *rule, unsigned column,
					    const uint64_t *cfa, uint64_t *value)
{
	enum jitreg_walk_end end = JITREG_WALK_GOING;

	switch (rule->kind) {
	case RULE_UNDEFINED:
		return JITREG_WALK_LOST_REGISTER;
	case RULE_AT_CFA:
	case RULE_CFA_PLUS:
		*value = step->cfa + (uint64_t)rule->value;
		break;
	case RULE_AT_EXPRESSION:
	case RULE_EXPRESSION:
		end = unwind_expression(step, rule, cfa, value);
		break;
	default:
		if (!step_register(step, rule->kind == RULE_REGISTER ? rule->reg : column, value))
			return JITREG_WALK_LOST_REGISTER;
		*value += (uint64_t)rule->value;
	}
	if (end || (rule->kind != RULE_AT_CFA && rule->kind != RULE_AT_EXPRESSION))
		return end;
	return memory_u64(step->stack, *value, value) ? JITREG_WALK_GOING : JITREG_WALK_UNREADABLE;
}

/* In an epilogue, gcc's rules still name the slot of a register that is back in its place. A
 * sample's copy of the stack does not reach down to it. */
static bool was_popped(const struct unwind_step *step, const struct unwind_rule *rule)
{
	return step->current->is_stopped && rule->kind == RULE_AT_CFA &&
	       step->cfa + (uint64_t)rule->value <
		       step->current->values[step->architecture->stack_pointer];
}

static enum jitreg_walk_end unwind_by_row(struct unwind_step *step, const struct unwind_row *row,
					  unsigned return_column)
{
	const struct architecture *target = step->architecture;
	const struct registers *current = step->current;
	struct registers *caller = step->caller;
	unsigned sp = target->stack_pointer;
	uint64_t cfa = 0, word;

	if (row_is_gap(row, target))
		return JITREG_WALK_NO_RULE;
	if (return_column >= UNWIND_ROW_COLUMNS)
		return JITREG_WALK_BAD_RULE;

	const struct unwind_rule *return_rule = &row->columns[return_column];
	enum jitreg_walk_end end = row->cfa.kind == RULE_INITIAL
					   ? JITREG_WALK_BAD_RULE
					   : evaluate(step, &row->cfa, sp, NULL, &cfa);

	step->cfa = end ? 0 : cfa;
	if (return_rule->kind == RULE_UNDEFINED)
		return JITREG_WALK_OUTERMOST;
	if (end)
		return end;
	/* The call that this frame has made has overwritten the register. */
	if (return_column == target->return_column && rule_keeps_value(return_rule) &&
	    !current->is_stopped)
		return JITREG_WALK_LOST_REGISTER;
	/* Rules that read no stack could go on for ever. A stopped frame may have overflowed, and
	 * an outermost one may be at the very top, as that of makecontext() is on riscv64. */
	if (return_rule->kind != RULE_AT_CFA && !current->is_stopped &&
	    !memory_u64(step->stack, current->values[sp], &word) &&
	    !memory_u64(step->stack, current->values[sp] - sizeof word, &word))
		return JITREG_WALK_UNREADABLE;
	caller->values[sp] = cfa;
	for (unsigned column = 0, count = target->general_count; column < count; column++) {
		if (LIKELY(rule_keeps_value(&row->columns[column])) || column == return_column)
			continue;
		if (!evaluate(step, &row->columns[column], column, &cfa, &word))
			registers_set(caller, column, word);
		else if (!was_popped(step, &row->columns[column]))
			caller->known &= ~BIT(column);
	}
	caller->cursor_column = has_detour(return_rule) ? target->detour_cursor : 0;
	end = evaluate(step, return_rule, return_column, &cfa, &caller->pc);
	return !end && !(caller->known & BIT(sp)) ? JITREG_WALK_LOST_REGISTER : end;
}

static enum jitreg_walk_end leave_signal_frame(struct unwind_step *step)
{
	const struct architecture *target = step->architecture;
	uint64_t words[LAYOUT_WORD_LIMIT];

	step->is_signal_frame = true;
	if (!memory_read(step->stack,
			 step->current->values[target->stack_pointer] + target->context_offset,
			 words, target->context_layout.word_count * sizeof *words))
		return JITREG_WALK_UNREADABLE;
	registers_from_words(step->caller, target, &target->context_layout, words, step->memory);
	step->cfa = step->caller->values[target->stack_pointer];
	return JITREG_WALK_GOING;
}

/* Where no rule says so: at the end of an epilogue, in a PLT, after a call through NULL. */
static bool has_no_frame(const struct unwind_step *step, const struct frame_code *code)
{
	uint64_t pc = step->current->pc;

	if (!step->current->is_stopped)
		return false;
	if (code->fde)
		return code->keeps_frame_pointer &&
		       is_at_code(step->memory, pc, step->architecture->return_code);
	return code->origin == CODE_NATIVE ? step->architecture->is_in_plt(step->memory, pc) : !pc;
}

/* The row at a function's first instruction. */
static void row_of_entry(const struct architecture *target, struct unwind_row *row)
{
	int32_t pushed = target->call_push_size;

	*row = (struct unwind_row){
		.cfa = {.kind = RULE_REGISTER, .reg = target->stack_pointer, .value = pushed}};
	if (pushed)
		row->columns[target->return_column] =
			(struct unwind_rule){.kind = RULE_AT_CFA, .value = -pushed};
}

enum jitreg_walk_end unwind_frame(struct unwind_step *step, const struct frame_code *code,
				  struct unwind_row *row)
{
	const struct architecture *target = step->architecture;
	const struct cfi_fde *fde = code->fde;

	step->caller->is_stopped = false;
	step->caller->cursor_column = 0;
	/* The kernel's, qemu's and musl's trampolines have no rules, or too few. */
	if ((!fde || fde->traits.signal_frame) && code->origin != CODE_GENERATED &&
	    is_at_code(step->memory, step->current->pc, target->sigreturn_code))
		return leave_signal_frame(step);
	if (has_no_frame(step, code)) {
		row_of_entry(target, row);
		return unwind_by_row(step, row, target->return_column);
	}
	/* makecontext() and its kin start a stack with a return address that follows no call. */
	if (code->precedes_function && !step->current->is_stopped)
		return JITREG_WALK_OUTERMOST;
	if (!fde)
		return code->origin == CODE_UNKNOWN ? JITREG_WALK_UNKNOWN_CODE
						    : JITREG_WALK_NO_RULE;
	if (cfi_row_at(fde, (uint32_t)(registers_instruction(step->current) - fde->start), row))
		return JITREG_WALK_BAD_RULE;
	step->used_fde = true;
	step->caller->is_stopped = fde->traits.signal_frame;
	return unwind_by_row(step, row, fde->traits.return_column);
}

const char *unwind_end_text(enum jitreg_walk_end end)
{
	static const char *const texts[] = {
		[JITREG_WALK_GOING] = "the stack goes on",
		[JITREG_WALK_OUTERMOST] = "the stack is complete",
		[JITREG_WALK_UNKNOWN_CODE] = "the code is neither registered nor in a library",
		[JITREG_WALK_NO_RULE] = "the instruction has no unwind rule",
		[JITREG_WALK_BAD_RULE] = "the unwind rule is malformed",
		[JITREG_WALK_LOST_REGISTER] = "the unwind rule needs a register that was not saved",
		[JITREG_WALK_UNREADABLE] = "the stack leads to unreadable memory",
		[JITREG_WALK_LOOP] = "the stack leads back to itself",
	};

	return (unsigned)end < COUNT_OF(texts) ? texts[end] : "the reason is not known";
}
