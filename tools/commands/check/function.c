#include "tools/commands/check/function.h"

#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/infer/rules.h"
#include "tools/commands/check/rule-compare.h"
#include "tools/support/command.h"
#include "tools/support/progress.h"
#include "tools/support/terms.h"
#include "tools/support/text.h"

#include <inttypes.h>

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>
#endif

enum { THE_CFA = UNWIND_ROW_COLUMNS, NOTHING };

/* Finds the rows for rising offsets, through all of a function's FDEs. */
struct row_finder {
	const struct checked_function *function;
	size_t next_fde;
	uint64_t start; /* Of the FDE in rows, from the function's. */
	struct cfi_rows rows;
};

static void row_finder_init(struct row_finder *finder, const struct checked_function *function)
{
	finder->function = function;
	finder->next_fde = 1;
	finder->start = function->fdes[0].start - function->start;
	cfi_rows_init(&finder->rows, &function->fdes[0]);
}

/* NULL where there is no rule. */
static const struct unwind_row *find_row(struct row_finder *finder, uint32_t offset)
{
	const struct checked_function *function = finder->function;
	const struct unwind_row *row = &finder->rows.row;

	while (finder->start + row->end <= offset) {
		if (cfi_rows_next(&finder->rows))
			continue;
		if (finder->rows.error || finder->next_fde == function->fde_count)
			return NULL;
		finder->start = function->fdes[finder->next_fde].start - function->start;
		cfi_rows_init(&finder->rows, &function->fdes[finder->next_fde++]);
	}
	if (offset < finder->start ||
	    row->columns[function->target->return_column].kind == RULE_UNDEFINED)
		return NULL;
	return row;
}

/* Whether the row has the return address anywhere but in a register or next to the CFA. */
static bool computes_return(const struct unwind_row *row, const struct architecture *target)
{
	uint8_t kind = row->columns[target->return_column].kind;

	return kind == RULE_EXPRESSION || kind == RULE_AT_EXPRESSION;
}

/* Returns how many steps say what the row does, or 0 if steps cannot. */
static size_t steps_of_row(struct jitreg_step steps[UNWIND_ROW_COLUMNS + 2],
			   const struct unwind_row *row, const struct architecture *target)
{
	size_t count = 0;

	if (row->cfa.kind != RULE_REGISTER || row->cfa.reg >= target->register_count ||
	    computes_return(row, target))
		return 0;
	steps[count++] = (struct jitreg_step){0, JITREG_STEP_CFA, row->cfa.reg, row->cfa.value};
	for (unsigned column = 0; column < UNWIND_ROW_COLUMNS; column++) {
		const struct unwind_rule *rule = &row->columns[column];

		if (rule->kind == RULE_AT_CFA)
			steps[count++] =
				(struct jitreg_step){0, JITREG_STEP_SAVED, column, rule->value};
		else if (rule->kind == RULE_REGISTER && rule->reg < target->register_count)
			steps[count++] =
				(struct jitreg_step){0, JITREG_STEP_MOVED, column, rule->reg};
	}
	if (row->return_signed && target->signs_return_addresses)
		steps[count++] = (struct jitreg_step){.op = JITREG_STEP_SIGNED};
	return count;
}

/* The first row is believed only if the code's own returns do not show that it is called. But
 * nobody computes a return address by mistake. */
static int follow_code(struct inference *inference, struct row_finder *finder,
		       struct problem *problem)
{
	const struct checked_function *function = finder->function;
	const struct unwind_row *first = find_row(finder, 0);
	struct jitreg_step steps[UNWIND_ROW_COLUMNS + 2];
	struct jitreg_code code = {.start = (const void *)(uintptr_t)function->start,
				   .size = function->size,
				   .bytes = function->bytes};
	int result = inference_init(inference, function->target, &code, problem);

	if (result ||
	    (inference->confirmed && !(first && computes_return(first, function->target))))
		return result;
	code.steps = steps;
	code.step_count = first ? steps_of_row(steps, first, function->target) : 0;
	inference->is_void = true;
	if (!code.step_count)
		return 0;
	inference_deinit(inference);
	return inference_init(inference, function->target, &code, problem);
}

static uint64_t described_columns(const struct checked_function *function)
{
	struct unwind_change change;
	uint64_t columns = 0;

	for (size_t i = 0; i < function->fde_count; i++) {
		struct cfi_changes changes =
			cfi_changes_of(&function->fdes[i], function->fdes[i].rules);

		while (cfi_next_change(&changes, &change))
			if (change.op == UNWIND_SET_COLUMN && change.column < UNWIND_ROW_COLUMNS &&
			    change.rule.kind != RULE_SAME && change.rule.kind != RULE_INITIAL)
				columns |= REGISTER_BIT(change.column);
	}
	return columns;
}

/* Those that the code saves before its first call, jump or return. */
static uint64_t columns_saved_early(const struct inference *inference)
{
	struct inference_cursor cursor = inference_start(inference);
	uint64_t columns = 0;

	while (inference_next(&cursor)) {
		for (unsigned column = 0; column < UNWIND_ROW_COLUMNS; column++)
			columns |= cursor.state.homes[column] ? REGISTER_BIT(column) : 0;
		if (cursor.instruction->flow != FLOW_NEXT &&
		    cursor.instruction->flow != FLOW_BRANCH)
			break;
	}
	return columns;
}

/* Many runtimes have no preserved registers, though their slow paths may spill and reload all. So a
 * register counts only if the code returns it unharmed, and saves it early or has a rule for it. */
static uint64_t preserved_columns(const struct inference *inference,
				  const struct checked_function *function)
{
	const struct architecture *target = inference->flow.target;
	struct inference_cursor cursor = inference_start(inference);
	uint64_t columns = target->instructions->preserved & UINT32_MAX &
			   (columns_saved_early(inference) | described_columns(function));

	while (inference_next(&cursor))
		if (cursor.instruction->flow == FLOW_RETURN)
			columns &= ~state_lost_columns(&cursor.state, target);
	return (inference->confirmed ? columns : 0) | REGISTER_BIT(target->frame_pointer);
}

/* A column, THE_CFA or NOTHING. */
static unsigned find_difference(const struct unwind_row *row, const struct inference_cursor *cursor,
				uint64_t columns)
{
	unsigned column = cursor->inference->flow.target->return_column;

	if (compare_cfa(row, cursor) != VERDICT_AGREES)
		return compare_cfa(row, cursor) == VERDICT_DIFFERS ? THE_CFA : NOTHING;
	do {
		if (compare_column(row, cursor, column) == VERDICT_DIFFERS)
			return column;
	} while (next_register(&columns, &column));
	return NOTHING;
}

static void print_instruction(const struct checked_function *function, const char *label,
			      const struct instruction *at)
{
	const uint8_t *bytes = function->bytes + at->offset;

	printf("  %-6s +0x%-4" PRIx32, label, at->offset);
#ifdef HAVE_ZYDIS
	ZydisDisassembledInstruction text;

	if (function->target == &architecture_x86_64 &&
	    ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64,
					       function->start + at->offset, bytes, at->size,
					       &text))) {
		printf(" %s\n", text.text);
		return;
	}
#endif
	for (unsigned i = 0; i < at->size; i++)
		printf(" %02x", bytes[i]);
	putchar('\n');
}

/* In terms of the register that the row uses, where that can be done. */
static struct unwind_rule true_rule(const struct unwind_row *row,
				    const struct inference_cursor *cursor, unsigned column)
{
	const struct architecture *target = cursor->inference->flow.target;
	uint32_t base = cursor->state.registers[min_u64(row->cfa.reg, NO_REGISTER)];
	bool in_call = cursor->instruction->flow == FLOW_CALL;
	struct frame_rule rule = {RULE_REGISTER, row->cfa.reg, -value_offset(base), 0};

	if (column != THE_CFA)
		rule = rules_find_column(&cursor->state, target, column, in_call);
	else if (row->cfa.kind != RULE_REGISTER || value_base(base) != BASE_CFA)
		rules_find_cfa(&rule, &cursor->state, target, in_call);
	if (column == target->return_column && rule.kind == RULE_INITIAL && target->call_push_size)
		rule = (struct frame_rule){.kind = RULE_AT_CFA, .value = -target->call_push_size};
	return (struct unwind_rule){.kind = rule.kind, .reg = rule.reg, .value = rule.value};
}

static void print_difference(const struct checked_function *function, const struct unwind_row *row,
			     const struct inference_cursor *cursor,
			     const struct instruction *previous, unsigned column)
{
	const struct architecture *target = function->target;
	const struct instruction *at = cursor->instruction;
	struct unwind_rule truth = true_rule(row, cursor, column);
	struct term subject = register_term(target, column);
	bool is_return = column == target->return_column;
	const char *name = column == THE_CFA ? "cfa" : is_return ? "return address" : subject.text;
	struct frame_rules rules;

	rules_find(&rules, &cursor->state, target, at->flow == FLOW_CALL);
	progress_clear();
	print_text(stdout, function->name);
	printf(" differs at 0x%" PRIx64 "\n", function->start + at->offset);
	if (previous && previous->flow == FLOW_NEXT &&
	    previous->offset + previous->size == at->offset)
		print_instruction(function, "after", previous);
	print_instruction(function, "at", at);
	printf("  the unwind information has %s = %s%s\n", name,
	       rule_term(target, column == THE_CFA ? &row->cfa : &row->columns[column]).text,
	       is_return && row->return_signed ? ", signed" : "");
	printf("  the machine code has       %s = %s%s\n\n", name, rule_term(target, &truth).text,
	       is_return && rules.return_signed ? ", signed" : "");
}

/* How far the stack pointer is from where a call leaves it. Negative if that is not known. */
static int64_t frame_size(const struct inference_cursor *cursor)
{
	const struct architecture *target = cursor->inference->flow.target;
	uint32_t top = cursor->state.registers[target->stack_pointer];

	return value_base(top) == BASE_CFA ? -(int64_t)value_offset(top) - target->call_push_size
					   : -1;
}

/* Whether the difference is only that the body's row stays in force while a straight run of
 * instructions releases the frame and leaves. Moves the cursor to the last of those. */
static bool skip_bare_epilogue(struct inference_cursor *cursor, const struct row_finder *finder,
			       const struct instruction *previous, int64_t size_before)
{
	const struct unwind_row *row = &finder->rows.row;
	int64_t size = frame_size(cursor);

	if (!previous || previous->offset + previous->size != cursor->instruction->offset ||
	    finder->start + row->begin > previous->offset || size < 0 ||
	    (size_before >= 0 && size >= size_before))
		return false;
	while (cursor->instruction->flow == FLOW_NEXT)
		if (!inference_next(cursor) || frame_size(cursor) > size)
			return false;
	return !frame_size(cursor) && cursor->instruction->flow != FLOW_CALL &&
	       cursor->instruction->offset < finder->start + row->end;
}

/* Inference guesses the frame of code that the entry does not lead to. A return bears it out. */
static bool is_proved(const struct inference_cursor *cursor)
{
	const struct flow_analysis *flow = &cursor->inference->flow;

	return flow_is_settled(flow, cursor->block) || flow->visits[cursor->block].returns;
}

static enum check_result compare(const struct inference *inference, struct row_finder *finder)
{
	struct inference_cursor cursor = inference_start(inference);
	uint64_t columns = preserved_columns(inference, finder->function);
	enum check_result result = CHECK_UNPROVED;
	const struct instruction *previous = NULL;

	for (int64_t size_before = 0; inference_next(&cursor);
	     previous = cursor.instruction, size_before = frame_size(&cursor)) {
		const struct instruction *at = cursor.instruction;
		const struct unwind_row *row = find_row(finder, at->offset);

		if (!row || !is_proved(&cursor) || at->is_padding || at->flow == FLOW_INVALID ||
		    !rules_exist(&cursor.state, inference->flow.target, at->flow == FLOW_CALL))
			continue;

		unsigned column = find_difference(row, &cursor, columns);

		if (column == NOTHING) {
			result = result == CHECK_UNPROVED ? CHECK_AGREES : result;
			continue;
		}

		struct inference_cursor first = cursor;

		if (!skip_bare_epilogue(&cursor, finder, previous, size_before)) {
			print_difference(finder->function, row, &first, previous, column);
			return CHECK_DIFFERS;
		}
		result = CHECK_NO_EPILOGUE;
	}
	return result;
}

static enum check_result give_up(const struct checked_function *function, const char *reason,
				 const char *detail)
{
	failure("cannot check \"" SHORT_NAME "\" at 0x%" PRIx64 ": %s%s", function->name,
		function->start, reason, detail);
	return CHECK_FAILED;
}

enum check_result check_function(const struct checked_function *function)
{
	struct inference inference;
	struct row_finder finder;
	struct problem problem;

	if (!function->fde_count || !function->size)
		return CHECK_NO_INFORMATION;
	if (!function->bytes)
		return give_up(function, "its code cannot be read", "");
	row_finder_init(&finder, function);
	if (follow_code(&inference, &finder, &problem))
		return give_up(function, problem.text, "");

	enum check_result result = compare(&inference, &finder);

	inference_deinit(&inference);
	return finder.rows.error ? give_up(function, "its FDE ", finder.rows.error) : result;
}
