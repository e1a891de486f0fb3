/* Measures inference against the .eh_frame of ELF files.
 *
 * usage: inference-accuracy [--list] FILE...
 *
 * It takes every function whose FDE starts in the state after a call, and every instruction of it
 * that is not padding. --list prints each run of instructions that is not equivalent. */
#include "bench/measure.h"
#include "dwarfgen/arch/known.h"
#include "dwarfgen/cfi/rows.h"
#include "tools/commands/check/rule-compare.h"

#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum outcome {
	EQUIVALENT,
	NO_RULE,
	DIFFERENT,
	FILE_IS_WRONG,
	REGISTER_DIFFERS,
	REGISTER_LOST,
	OUTCOME_COUNT
};

static const char *const outcome_names[] = {"equivalent", "no-rule",  "different",
					    "file-wrong", "register", "lost"};

struct measurement {
	const struct architecture *target;
	bool lists;
	uint64_t functions, instructions, outcomes[OUTCOME_COUNT];
	double nanoseconds;
	struct cfi_rows compiled, inferred;
};

static bool is_same_rule(const struct unwind_rule *a, const struct unwind_rule *b)
{
	return a->kind == b->kind && a->kind != RULE_EXPRESSION && a->kind != RULE_AT_EXPRESSION &&
	       a->reg == b->reg && a->value == b->value;
}

/* A cold part may start with a nop that has the rules of a call, so those after padding count. */
static bool is_entered_by_call(const struct architecture *target, const struct cfi_fde *fde,
			       const uint8_t *bytes)
{
	struct machine_code code = {
		.bytes = bytes, .size = (uint32_t)fde->size, .address = fde->start};
	struct instruction first;
	struct unwind_rule cfa = {RULE_REGISTER, target->stack_pointer, target->call_push_size,
				  NULL};
	struct unwind_row row;

	if (!fde->size)
		return false;
	decode_instruction(target->instructions, &code, 0, &first);
	return !fde->traits.signal_frame &&
	       !cfi_row_at(fde, first.size == 1 && first.is_padding, &row) &&
	       fde->traits.return_column == target->return_column && is_same_rule(&row.cfa, &cfa) &&
	       row.columns[target->return_column].kind ==
		       (target->call_push_size ? RULE_AT_CFA : RULE_INITIAL);
}

/* Where the two rules are not written alike, each must yield what the analysis has found. */
static bool is_same_column(const struct unwind_row *a, const struct unwind_row *b,
			   const struct inference_cursor *cursor, unsigned column)
{
	return (is_same_rule(&a->columns[column], &b->columns[column]) &&
		a->return_signed == b->return_signed) ||
	       (cursor && compare_column(a, cursor, column) == VERDICT_AGREES &&
		compare_column(b, cursor, column) == VERDICT_AGREES);
}

static enum outcome judge(const struct measurement *state, const struct inference_cursor *cursor)
{
	const struct unwind_row *a = &state->compiled.row;
	const struct unwind_row *b = &state->inferred.row;
	uint64_t columns = state->target->instructions->preserved & UINT32_MAX;

	if (row_is_gap(b, state->target))
		return NO_RULE;
	if (!is_same_rule(&a->cfa, &b->cfa) &&
	    (!cursor || compare_cfa(a, cursor) != VERDICT_AGREES ||
	     compare_cfa(b, cursor) != VERDICT_AGREES))
		return DIFFERENT;
	if (!is_same_column(a, b, cursor, state->target->return_column))
		return DIFFERENT;

	enum outcome outcome = EQUIVALENT;

	for (unsigned column; next_register(&columns, &column);) {
		if (is_same_column(a, b, cursor, column))
			continue;
		if (b->columns[column].kind != RULE_UNDEFINED)
			return REGISTER_DIFFERS;
		outcome = REGISTER_LOST;
	}
	return outcome;
}

/* The file's rule is plainly wrong once an instruction changes the register that it rests on, for
 * as long as it stays the same. That takes no analysis to see. */
static bool outdates(const struct instruction *instruction, const struct unwind_rule *cfa)
{
	if (cfa->kind != RULE_REGISTER || cfa->reg >= FIRST_VECTOR)
		return false;
	for (unsigned i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].reg == cfa->reg &&
		    instruction->effects[i].op != EFFECT_STORE)
			return true;
	return instruction->clobbers >> cfa->reg & 1;
}

static void advance(struct cfi_rows *rows, uint32_t offset)
{
	while (rows->row.end <= offset)
		if (!cfi_rows_next(rows))
			errx(1, "an FDE %s", rows->error ? rows->error : "ends early");
}

static void list_run(const struct measurement *state, const struct machine_code *code,
		     enum outcome outcome, uint32_t offset, uint32_t count)
{
	if (state->lists && outcome != EQUIVALENT)
		printf("%s %" PRIu32 " at 0x%" PRIx64 " in 0x%" PRIx64 "\n", outcome_names[outcome],
		       count, code->address + offset, code->address);
}

/* The instructions come from a plain sweep, so those that inference misses are counted too. */
static void sweep(struct measurement *state, const struct inference *inference)
{
	const struct machine_code *code = &inference->code;
	struct inference_cursor cursor = inference_start(inference);
	const struct unwind_rule *cfa = &state->compiled.row.cfa;
	bool has_state = inference_next(&cursor);
	enum outcome run = EQUIVALENT;
	uint32_t run_start = 0;
	uint32_t run_length = 0;
	struct unwind_rule outdated = {0};
	struct instruction instruction;

	for (uint32_t offset = 0; offset < code->size; offset += instruction.size) {
		decode_instruction(state->target->instructions, code, offset, &instruction);
		if (instruction.is_padding)
			continue;
		while (has_state && cursor.instruction->offset < offset)
			has_state = inference_next(&cursor);
		advance(&state->compiled, offset);
		advance(&state->inferred, offset);

		enum outcome outcome = judge(
			state, has_state && cursor.instruction->offset == offset ? &cursor : NULL);

		if (!is_same_rule(&outdated, cfa))
			outdated.kind = RULE_INITIAL;
		else if (outcome == DIFFERENT)
			outcome = FILE_IS_WRONG;
		if (outdates(&instruction, cfa))
			outdated = *cfa;
		state->instructions++;
		state->outcomes[outcome]++;
		if (outcome != run) {
			list_run(state, code, run, run_start, run_length);
			run = outcome;
			run_start = offset;
			run_length = 0;
		}
		run_length++;
	}
	list_run(state, code, run, run_start, run_length);
}

static void measure_function(struct measurement *state, const struct cfi_fde *compiled,
			     const uint8_t *bytes)
{
	struct jitreg_code code = {.start = (const void *)(uintptr_t)compiled->start,
				   .size = compiled->size,
				   .bytes = bytes};
	struct cfi_record record = {.kind = CFI_CIE};
	struct inference inference;
	struct problem problem;
	struct cfi_fde inferred;
	struct writer out = {0};

	cfi_write_common_cie(&out, state->target);
	state->nanoseconds -= now_ns();
	if (infer_write(&out, state->target, &code, &problem))
		errx(1, "%s", problem.text);
	state->nanoseconds += now_ns();

	struct cfi_section section = {.bytes = out.bytes, .size = out.size};

	while (record.kind != CFI_FDE)
		if (cfi_read_record(&section, record.next, &record))
			errx(1, "inference wrote no FDE");
	if (cfi_read_fde(&section, &record, &inferred) ||
	    inference_init(&inference, state->target, &code, &problem))
		errx(1, "inference wrote a bad FDE");
	cfi_rows_init(&state->compiled, compiled);
	cfi_rows_init(&state->inferred, &inferred);
	sweep(state, &inference);
	state->functions++;
	inference_deinit(&inference);
	writer_deinit(&out);
}

static struct cfi_section find_section(Elf *elf, const char *name)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(elf, names, header.sh_name), name))
			return (struct cfi_section){elf_rawdata(section, NULL)->d_buf,
						    header.sh_size, header.sh_addr};
	errx(1, "no section %s", name);
}

static void measure_file(struct measurement *state, Elf *elf)
{
	struct cfi_section frames = find_section(elf, ".eh_frame");
	struct cfi_section text = find_section(elf, ".text");
	struct cfi_record record = {0};
	struct cfi_fde fde;

	while (record.next < frames.size && !cfi_read_record(&frames, record.next, &record) &&
	       record.kind != CFI_TERMINATOR)
		if (record.kind == CFI_FDE && !cfi_read_fde(&frames, &record, &fde) &&
		    fde.start - text.address < text.size &&
		    is_entered_by_call(state->target, &fde,
				       text.bytes + (fde.start - text.address)))
			measure_function(state, &fde, text.bytes + (fde.start - text.address));
}

static void report(const struct measurement *state, const char *path)
{
	const uint64_t *outcomes = state->outcomes;
	double percent = 100.0 / (double)state->instructions;

	printf("%-16s %-8s %9" PRIu64 " %12" PRIu64
	       " %10.4f %8.4f %9.4f %10.4f %9.4f %7.4f %7.0f\n",
	       basename(path), state->target->name, state->functions, state->instructions,
	       (double)(outcomes[EQUIVALENT] + outcomes[REGISTER_DIFFERS] +
			outcomes[REGISTER_LOST]) *
		       percent,
	       (double)outcomes[NO_RULE] * percent, (double)outcomes[DIFFERENT] * percent,
	       (double)outcomes[FILE_IS_WRONG] * percent,
	       (double)outcomes[REGISTER_DIFFERS] * percent,
	       (double)outcomes[REGISTER_LOST] * percent,
	       state->nanoseconds / (double)state->instructions);
}

int main(int argc, char **argv)
{
	static struct measurement state;
	bool lists = argc > 1 && !strcmp(argv[1], "--list");

	elf_version(EV_CURRENT);
	printf("%-16s %-8s %9s %12s %10s %8s %9s %10s %9s %7s %7s\n", "file", "target", "functions",
	       "instructions", "equivalent", "no-rule", "different", "file-wrong", "register",
	       "lost", "ns-each");
	for (int i = 1 + lists; i < argc; i++) {
		int file = open(argv[i], O_RDONLY | O_CLOEXEC);
		Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
		GElf_Ehdr header;

		if (!gelf_getehdr(elf, &header))
			errx(1, "%s is no ELF file", argv[i]);
		state = (struct measurement){.lists = lists};
		state.target = architecture_of(header.e_machine);
		if (!state.target || !state.target->instructions)
			errx(1, "this build cannot decode %s", argv[i]);
		measure_file(&state, elf);
		report(&state, argv[i]);
		elf_end(elf);
		close(file);
	}
	return 0;
}
