#include "dwarfgen/cfi/import.h"

#include <errno.h>
#include <inttypes.h>

/* Bounds the work for each FDE. Compilers write under 10 bytes of rules in a CIE. */
enum { INITIAL_RULES_LIMIT = 1024 };

/* One of the producer's FDEs. */
struct piece {
	struct cfi_fde fde;
	size_t record; /* Its offset in the section. */
	uint32_t start, end;
};

/* The state of copying one piece's changes. */
struct translation {
	struct cfi_writer *out;
	const struct piece *piece;
	bool in_cie, has_cfa;
	unsigned depth;
	uint64_t cfa_is_expression; /* Bit 0: now. Above it: in each remembered state. */
	uint64_t has_initial[UNWIND_COLUMN_LIMIT / 64];
	struct writer initial_rules;
	uint8_t initial[UNWIND_COLUMN_LIMIT]; /* By column: an index in those. */
};

/* Whether the rule only repeats what our CIE says. */
static bool is_state_after_call(const struct architecture *target,
				const struct unwind_change *change)
{
	const struct unwind_rule *rule = &change->rule;

	if (change->op == UNWIND_SET_CFA)
		return rule->kind == RULE_REGISTER && rule->reg == target->stack_pointer &&
		       rule->value == target->call_push_size;
	return change->op == UNWIND_SET_COLUMN && change->column == target->return_column &&
	       target->call_push_size && rule->kind == RULE_AT_CFA &&
	       rule->value == -target->call_push_size;
}

static bool has_initial(const struct translation *state, uint8_t column)
{
	return state->has_initial[column / 64] >> column % 64 & 1;
}

static struct unwind_rule *initial_rule(const struct translation *state, uint8_t column)
{
	return WRITER_ITEMS(&state->initial_rules, struct unwind_rule) + state->initial[column];
}

static void set_initial(struct translation *state, const struct unwind_change *change)
{
	if (!has_initial(state, change->column)) {
		state->initial[change->column] =
			(uint8_t)WRITER_COUNT(&state->initial_rules, struct unwind_rule);
		if (!writer_extend(&state->initial_rules, sizeof change->rule)) {
			state->out->out->error = ENOMEM;
			return;
		}
		state->has_initial[change->column / 64] |= UINT64_C(1) << change->column % 64;
	}
	*initial_rule(state, change->column) = change->rule;
}

static const char *follow_change(struct translation *state, struct unwind_change *change)
{
	const struct architecture *target = state->out->target;

	if (change->column >= target->register_count || change->rule.reg >= target->register_count)
		return "names a register that does not exist";
	if (change->offset && (state->in_cie || !state->has_cfa))
		return state->in_cie ? "has a CIE that advances the location" : "defines no CFA";
	switch (change->op) {
	case UNWIND_SET_CFA:
		state->has_cfa = true;
		state->cfa_is_expression &= ~UINT64_C(1);
		state->cfa_is_expression |= change->rule.kind == RULE_EXPRESSION;
		return NULL;
	case UNWIND_SET_CFA_REGISTER:
	case UNWIND_SET_CFA_OFFSET:
		return state->has_cfa && !(state->cfa_is_expression & 1)
			       ? NULL
			       : "changes half of a CFA that is not a register and an offset";
	case UNWIND_SET_COLUMN:
		if (state->in_cie) {
			set_initial(state, change);
		} else if (change->rule.kind == RULE_INITIAL &&
			   has_initial(state, change->column)) {
			change->rule = *initial_rule(state, change->column);
		}
		return NULL;
	case UNWIND_REMEMBER:
		state->cfa_is_expression =
			state->cfa_is_expression << 1 | (state->cfa_is_expression & 1);
		return ++state->depth < UNWIND_REMEMBER_LIMIT ? NULL : "remembers too many states";
	case UNWIND_RECALL:
		state->cfa_is_expression >>= 1;
		return state->depth-- ? NULL : "restores a state that it has not remembered";
	case UNWIND_TOGGLE_SIGNED:
		return target->signs_return_addresses ? NULL : "has an opcode for aarch64 only";
	default:
		return change->rule.value < 0 ? "has a negative size of arguments" : NULL;
	}
}

static const char *copy_changes(struct translation *state, struct reader rules)
{
	struct cfi_changes changes = cfi_changes_of(&state->piece->fde, rules);
	struct unwind_change change = {0};
	bool untouched = state->in_cie;

	while (cfi_next_change(&changes, &change)) {
		const char *error = follow_change(state, &change);

		if (error)
			return error;
		untouched = untouched && is_state_after_call(state->out->target, &change);
		change.offset += state->piece->start;
		if (!untouched)
			cfi_write_change(state->out, &change);
	}
	return changes.error;
}

static void write_plain_change(struct cfi_writer *out, uint32_t offset, enum unwind_op op)
{
	cfi_write_change(out, &(struct unwind_change){.offset = offset, .op = op});
}

static void write_undefined(struct cfi_writer *out, uint32_t offset, uint8_t column)
{
	cfi_write_change(out, &(struct unwind_change){.offset = offset,
						      .op = UNWIND_SET_COLUMN,
						      .column = column,
						      .rule.kind = RULE_UNDEFINED});
}

/* If next is given, the FDE goes on with it, so the state is brought back to that after a call. */
static const char *copy_piece(struct cfi_writer *out, const struct piece *piece,
			      const struct piece *next)
{
	const struct architecture *target = out->target;
	struct unwind_rule storage[4];
	struct translation state;

	memset(&state, 0, offsetof(struct translation, initial));
	state.initial_rules = WRITER_IN(storage);
	state.out = out;
	state.piece = piece;
	state.in_cie = true;
	if (reader_left(&piece->fde.initial_rules) > INITIAL_RULES_LIMIT)
		return "has a CIE with over 1024 bytes of rules";
	if (next)
		write_plain_change(out, piece->start, UNWIND_REMEMBER);

	const char *error = copy_changes(&state, piece->fde.initial_rules);

	/* Our CIE must not supply a return address that the producer's lacks. */
	if (!error && target->call_push_size && !has_initial(&state, target->return_column))
		write_undefined(out, piece->start, target->return_column);
	state.in_cie = false;
	error = error ?: copy_changes(&state, piece->fde.rules);
	writer_deinit(&state.initial_rules);
	if (error || !state.has_cfa)
		return error ? error : "defines no CFA";
	if (next && next->start > piece->end) {
		/* A gap, which the stack pointer's rule tells from an outermost frame. */
		write_undefined(out, piece->end, target->return_column);
		write_undefined(out, piece->end, target->stack_pointer);
	}
	for (unsigned i = 0; next && i <= state.depth; i++)
		write_plain_change(out, next->start, UNWIND_RECALL);
	return NULL;
}

/* lldb reads only the first FDE of a function, so pieces are joined where their traits allow. */
static const char *write_pieces(struct writer *out, const struct architecture *target,
				const struct jitreg_code *code, const struct piece *pieces,
				size_t count, size_t *record)
{
	struct cfi_writer fde;
	bool open = false;

	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		const struct piece *next = piece + 1 < pieces + count ? piece + 1 : NULL;

		*record = piece->record;
		if (next && next->start < piece->end)
			return "overlaps another FDE";
		if (!open)
			cfi_begin_fde(&fde, out, target, (uintptr_t)code->start, piece->start,
				      &piece->fde.traits);
		open = next && !cfi_traits_are_special(target, &piece->fde.traits) &&
		       !cfi_traits_are_special(target, &next->fde.traits);

		const char *error = copy_piece(&fde, piece, open ? next : NULL);

		if (error)
			return error;
		if (!open)
			cfi_end_fde(&fde, piece->end);
	}
	return NULL;
}

/* The FDEs that may be the code's own, and how many the section has in all. */
struct piece_list {
	struct writer pieces;
	size_t fde_count;
};

static bool overlaps_code(const struct cfi_fde *fde, const struct jitreg_code *code)
{
	return fde->start - (uintptr_t)code->start < code->size ||
	       (uintptr_t)code->start - fde->start < fde->size;
}

/* The first FDE is kept until it proves not to be the only one. */
static const char *read_piece(struct piece_list *list, const struct jitreg_code *code,
			      const struct cfi_section *section, const struct cfi_record *record,
			      size_t offset)
{
	if (list->fde_count++ == 1 && list->pieces.size &&
	    !overlaps_code(&WRITER_ITEMS(&list->pieces, struct piece)->fde, code))
		list->pieces.size = 0;

	struct piece *piece = writer_extend(&list->pieces, sizeof *piece);

	if (!piece)
		return NULL;
	piece->record = offset;

	const char *error = cfi_read_fde(section, record, &piece->fde);

	if (!error && list->fde_count > 1 && !overlaps_code(&piece->fde, code))
		list->pieces.size -= sizeof *piece;
	return error;
}

/* Leaves *offset at the record that an error is about. */
static const char *read_pieces(struct piece_list *list, const struct jitreg_code *code,
			       const struct cfi_section *section, const struct fde_choice *chosen,
			       size_t *offset)
{
	const struct indexed_fde *next = chosen ? chosen->at : NULL;
	struct cfi_record record = {.kind = CFI_TERMINATOR};
	bool has_cie = false;

	list->fde_count = chosen ? 2 : 0; /* An index has at least that many. */
	for (*offset = 0; chosen ? next < chosen->end : !cfi_records_end_at(section, *offset);
	     *offset = record.next) {
		if (chosen)
			*offset = next++->record;

		const char *error = cfi_read_record(section, *offset, &record);

		if (!error && record.kind == CFI_FDE)
			error = read_piece(list, code, section, &record, *offset);
		if (error)
			return error;
		if (record.kind == CFI_TERMINATOR)
			break;
		has_cie |= record.kind == CFI_CIE;
	}
	return has_cie && !list->fde_count ? "is missing: an FDE must follow the CIE" : NULL;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left;
	const struct piece *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Finds each piece's place in the code, drops the empty ones and sorts the rest. */
static int place_pieces(const struct jitreg_code *code, struct piece *pieces, size_t *count,
			bool is_lone, const char *field, struct problem *problem)
{
	size_t kept = 0;

	for (struct piece *piece = pieces; piece < pieces + *count; piece++) {
		uint64_t start = is_lone ? 0 : piece->fde.start - (uintptr_t)code->start;

		if (!piece->fde.size)
			continue;
		if (start > code->size || piece->fde.size > code->size - start)
			return refuse(problem, EINVAL,
				      "%s: the FDE at offset %zu covers %" PRIu64
				      " bytes at 0x%" PRIx64 ", outside the code's %zu bytes",
				      field, piece->record, piece->fde.size,
				      (uintptr_t)code->start + start, code->size);
		piece->start = (uint32_t)start;
		piece->end = (uint32_t)(start + piece->fde.size);
		cfi_note_if_in_object(&piece->fde.traits.personality, code);
		cfi_note_if_in_object(&piece->fde.traits.lsda, code);
		if (piece != &pieces[kept])
			pieces[kept] = *piece;
		kept++;
	}
	*count = kept;
	if (kept > 1)
		qsort(pieces, kept, sizeof *pieces, compare_pieces);
	return 0;
}

FLATTEN OUT_OF_LINE int cfi_import(struct writer *out, const struct architecture *target,
				   const struct jitreg_code *code,
				   const struct cfi_section *section,
				   const struct fde_choice *chosen, const char *field,
				   struct problem *problem)
{
	struct piece storage[2];
	struct piece_list list = {.pieces = WRITER_IN(storage)};
	size_t record;
	int result = 0;
	const char *error = read_pieces(&list, code, section, chosen, &record);
	struct piece *pieces = WRITER_ITEMS(&list.pieces, struct piece);
	size_t count = WRITER_COUNT(&list.pieces, struct piece);

	if (list.pieces.error)
		result = refuse_no_memory(problem);
	else if (!error && !count && list.fde_count)
		result = refuse(problem, EINVAL,
				"%s has several FDEs, and none is for the code's %zu bytes at %p",
				field, code->size, code->start);
	if (!error && !result)
		result = place_pieces(code, pieces, &count, list.fde_count == 1, field, problem);
	if (!error && !result)
		error = write_pieces(out, target, code, pieces, count, &record);
	if (error)
		result = refuse(problem, EINVAL, "%s: the record at offset %zu %s", field, record,
				error);
	writer_deinit(&list.pieces);
	return result;
}
