#include "tools/code-unwind.h"

#include "dwarfgen/cfi-write.h"
#include "dwarfgen/frames.h"
#include "dwarfgen/infer-rules.h"
#include "dwarfgen/infer.h"

struct inferred_frames {
	char *bytes; /* NULL until the code has been looked at. */
	size_t size;
};

void unwind_chooser_init(struct unwind_chooser *chooser, const struct architecture *target)
{
	*chooser = (struct unwind_chooser){.target = target,
					   .inferred.value_size = sizeof(struct inferred_frames)};
}

void unwind_chooser_deinit(struct unwind_chooser *chooser)
{
	for (uint32_t i = 0; i < intern_count(&chooser->inferred); i++)
		free(((struct inferred_frames *)intern_value(&chooser->inferred, i))->bytes);
	intern_deinit(&chooser->inferred);
	writer_deinit(&chooser->frames);
	free(chooser->first_refusal);
}

static void begin_frames(struct unwind_chooser *chooser)
{
	if (chooser->frames.error)
		out_of_memory();
	chooser->frames.size = 0;
	cfi_write_common_cie(&chooser->frames, chooser->target);
}

static bool has_own_rules(struct unwind_chooser *chooser, const struct jitreg_code *code)
{
	struct problem problem;

	if (!code->eh_frame)
		return false;
	begin_frames(chooser);
	if (frames_write(&chooser->frames, chooser->target, code, &problem) == 0)
		return chooser->frames.size > CFI_COMMON_CIE_SIZE;
	if (!chooser->refused_count++)
		chooser->first_refusal = format_string("%s: %s", code->name, problem.text);
	return false;
}

static struct frame_rules frame_pointer_rules(const struct architecture *target)
{
	enum { WORD = sizeof(uint64_t) };
	struct frame_rules rules = {.cfa = {RULE_REGISTER, target->frame_pointer, 2 * WORD, 0}};

	rules.columns[target->frame_pointer] = (struct frame_rule){RULE_AT_CFA, 0, -2 * WORD, 0};
	if (!target->call_push_size)
		rules.columns[target->return_column] =
			(struct frame_rule){RULE_AT_CFA, 0, -WORD, 0};
	return rules;
}

static void write_without_gaps(struct cfi_writer *fde, const struct inference *inference)
{
	const struct architecture *target = fde->target;
	const struct frame_rules fallback = frame_pointer_rules(target);
	struct inference_cursor cursor = inference_start(inference);
	struct frame_rules rules;
	struct frame_rules written = {
		.cfa = {RULE_REGISTER, target->stack_pointer, target->call_push_size, 0}};
	uint32_t covered = 0;

	while (inference_next(&cursor)) {
		const struct instruction *at = cursor.instruction;

		if (!rules_find(&rules, &cursor.state, target, at->flow == FLOW_CALL))
			continue;
		if (covered < at->offset)
			rules_write(fde, covered, &written, &fallback);
		rules_write(fde, at->offset, &written, &rules);
		covered = at->offset + at->size;
	}
	if (covered < inference->code.size)
		rules_write(fde, covered, &written, &fallback);
}

/* Leaves no FDE if there is no way to infer one. */
static void infer_frames(struct unwind_chooser *chooser, const struct runtime_code *code)
{
	struct inference inference;
	struct problem problem;
	struct cfi_writer fde;

	begin_frames(chooser);
	if (!code->keeps_frame_pointer) {
		infer_write(&chooser->frames, chooser->target, &code->code, &problem);
	} else if (inference_init(&inference, chooser->target, &code->code, &problem) == 0) {
		cfi_begin_fde(&fde, &chooser->frames, chooser->target, code_start(code), 0, NULL);
		write_without_gaps(&fde, &inference);
		cfi_end_fde(&fde, (uint32_t)code->code.size);
		inference_deinit(&inference);
	}
}

/* V8 has a copy of its interpreter's entry for each function, and may have two of each builtin. */
static struct inferred_frames infer_once(struct unwind_chooser *chooser,
					 const struct runtime_code *code)
{
	uint32_t kind = code->code.kind;

	if (!code->keeps_frame_pointer ||
	    (kind != JITREG_KIND_INTERPRETER && kind != JITREG_KIND_BUILTIN)) {
		infer_frames(chooser, code);
		return (struct inferred_frames){(char *)chooser->frames.bytes,
						chooser->frames.size};
	}

	struct inferred_frames *known =
		intern_value_of(&chooser->inferred, code->code.bytes, code->code.size);

	if (!known->bytes) {
		infer_frames(chooser, code);
		known->size = chooser->frames.size;
		known->bytes = copy_text(chooser->frames.bytes, known->size);
	}
	return *known;
}

struct jitreg_code choose_unwinding(struct unwind_chooser *chooser, const struct runtime_code *code)
{
	struct jitreg_code chosen = code->code;

	if (has_own_rules(chooser, &chosen))
		return chosen;
	chosen.unwind =
		code->keeps_frame_pointer ? JITREG_UNWIND_FRAME_POINTER : JITREG_UNWIND_NONE;
	if (!chosen.bytes)
		return chosen;

	struct inferred_frames frames = infer_once(chooser, code);

	if (frames.size > CFI_COMMON_CIE_SIZE) {
		chosen.unwind = JITREG_UNWIND_EH_FRAME;
		chosen.eh_frame = frames.bytes;
		chosen.eh_frame_size = frames.size;
	}
	return chosen;
}
