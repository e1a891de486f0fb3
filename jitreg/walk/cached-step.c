#include "jitreg/walk/cached-step.h"

#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/unwind/step.h"

enum { SLOT_SIZE = sizeof(uint64_t) };

bool row_compress(const struct unwind_row *row, struct cached_rule *rule)
{
	const struct unwind_rule *return_rule = &row->columns[HOST_RETURN];
	const struct unwind_rule *fp_rule = &row->columns[HOST_FP];

	if (return_rule->kind == RULE_UNDEFINED) {
		rule->flags |= CACHED_OUTERMOST;
		return !row_is_gap(row, HOST_ARCHITECTURE);
	}
	if (row->cfa.kind != RULE_REGISTER ||
	    (row->cfa.reg != HOST_SP && row->cfa.reg != HOST_FP) ||
	    return_rule->kind != RULE_AT_CFA || row->columns[HOST_SP].kind != RULE_INITIAL ||
	    __builtin_add_overflow(row->cfa.value, return_rule->value, &rule->return_offset) ||
	    __builtin_sub_overflow(0, return_rule->value, &rule->cfa_offset))
		return false;
	rule->flags |= row->cfa.reg == HOST_FP ? CACHED_FROM_FP : 0;
	return rule_keeps_value(fp_rule) ||
	       (fp_rule->kind == RULE_AT_CFA &&
		!__builtin_sub_overflow(fp_rule->value, return_rule->value, &rule->fp_offset) &&
		rule->fp_offset);
}

bool details_init(union rule_details *details, const struct unwind_row *row,
		  const struct jitreg_frame *frame)
{
	size_t count = 0;

	*details = (union rule_details){.start = (uintptr_t)frame->start,
					.size = (uint32_t)frame->size,
					.kind = (uint8_t)frame->kind};
	for (unsigned column = 0; column < HOST_COLUMNS; column++) {
		const struct unwind_rule *rule = &row->columns[column];

		if (rule_keeps_value(rule) || column == HOST_RETURN)
			continue;
		if (rule->kind != RULE_AT_CFA || count == DETAILED_SLOTS ||
		    rule->value != (int8_t)(rule->value / SLOT_SIZE) * SLOT_SIZE)
			return false;
		details->saved |= BIT(column);
		details->slots[count++] = (int8_t)(rule->value / SLOT_SIZE);
	}
	return true;
}

static bool load_saved(struct walk *walk, const union rule_details *details, uint64_t cfa,
		       uint64_t *values)
{
	const int8_t *slot = details->slots;

	for (uint32_t left = details->saved; left; left &= left - 1)
		if (!readable_load(&walk->readable, cfa + (uint64_t)(*slot++ * SLOT_SIZE),
				   values++))
			return false;
	return true;
}

bool step_by_cache(struct walk *walk)
{
	uint64_t instruction = (uintptr_t)walk->frame.instruction;
	union rule_details details;
	struct cached_rule rule;
	struct library library;

	if (!rule_cache_read(rule_cache_entry(instruction), instruction, &rule, &details) ||
	    !(rule.flags & CACHED_DETAILED))
		return false;

	bool is_closable = rule.flags & CACHED_CLOSABLE;

	if ((is_closable || !details.size) && !library_find(instruction, &library))
		return false;
	if (rule.proof != rule_cache_count(rule.flags & CACHED_COUNTER) +
				  (is_closable ? library_identity(&library) : 0))
		return false;

	uint64_t base, pc, values[DETAILED_SLOTS];

	if (!walk_register(walk, rule.flags & CACHED_FROM_FP ? HOST_FP : HOST_SP, &base))
		return false;

	uint64_t slot = base + (uint64_t)rule.return_offset;
	uint64_t cfa = slot + (uint64_t)rule.cfa_offset;
	const uint64_t *value = values;

	if (!readable_load(&walk->readable, slot, &pc) || !load_saved(walk, &details, cfa, values))
		return false;
	for (uint32_t left = details.saved; left; left &= left - 1)
		walk->caller.values[__builtin_ctz(left)] = *value++;
	walk->caller.known |= details.saved;
	walk->caller.values[HOST_SP] = walk->frame.cfa = cfa;
	walk->caller.pc = host_plain_address(pc);
	if (details.size)
		frame_set_code(&walk->frame, details.start, details.size, details.kind);
	else
		frame_set_library(&walk->frame, &library);
	return true;
}
