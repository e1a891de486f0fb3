#include "tools/code/chooser.h"

#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/infer/infer.h"
#include "dwarfgen/infer/rules.h"
#include "tools/code/rules.h"

#include <elf.h>

enum { WORD = sizeof(uint64_t) };

void rule_chooser_deinit(struct rule_chooser *chooser)
{
	intern_deinit(&chooser->inferred);
	writer_deinit(&chooser->frames);
}

static void begin_frames(struct rule_chooser *chooser)
{
	if (chooser->frames.error)
		out_of_memory();
	chooser->frames.size = 0;
	cfi_write_common_cie(&chooser->frames, chooser->target);
}

static bool has_own_rules(struct rule_chooser *chooser, const struct jitreg_code *code)
{
	struct problem problem;

	if (!code->eh_frame)
		return false;
	if (code_write_frames(&chooser->frames, chooser->target, code, &problem) == 0)
		return chooser->frames.size > CFI_COMMON_CIE_SIZE;
	chooser->refused_count++;
	chooser->refused_name = code->name;
	chooser->refusal = problem;
	return false;
}

static struct frame_rules chain_rules(const struct architecture *target)
{
	struct frame_rules rules = {
		.cfa = {RULE_REGISTER, target->frame_pointer, target->frame_pointer_cfa, 0}};

	rules.columns[target->frame_pointer] = (struct frame_rule){RULE_AT_CFA, 0, -2 * WORD, 0};
	if (!target->call_push_size)
		rules.columns[target->return_column] =
			(struct frame_rule){RULE_AT_CFA, 0, -WORD, 0};
	return rules;
}

/* Whether the code links a frame into the chain, at an offset below limit. */
static bool links_frame(const struct architecture *target, const struct jitreg_code *code,
			size_t limit)
{
	static const struct {
		uint16_t elf_machine;
		uint8_t alignment;
		uint64_t bits, mask;
	} links[] = {
		{EM_X86_64, 1, 0xe5894855, UINT32_MAX}, /* push rbp; mov rbp, rsp */
		{EM_X86_64, 1, 0xec8b4855, UINT32_MAX}, /* The same, in its other encoding. */
		{EM_X86_64, 1, 0xc58348ec8b48, 0xffffffffffff}, /* mov rbp, rsp; add rbp, N */
		{EM_AARCH64, 4, 0x910003fd, 0xffc003ff},	/* add x29, sp, N */
	};

	for (uint32_t at = 0; code->bytes && at < min_u64(limit, code->size); at++) {
		uint64_t word = 0;

		memcpy(&word, (const uint8_t *)code->bytes + at,
		       min_u64(sizeof word, code->size - at));
		for (size_t i = 0; i < COUNT_OF(links); i++)
			if (links[i].elf_machine == target->elf_machine &&
			    at % links[i].alignment == 0 && (word & links[i].mask) == links[i].bits)
				return true;
	}
	return false;
}

/* A landing pad, a nop or a signature may come first. */
static bool opens_with_frame(const struct architecture *target, const struct jitreg_code *code)
{
	return links_frame(target, code, target->call_push_size ? 5 : 13);
}

static bool can_infer(const struct architecture *target, const struct jitreg_code *code)
{
	return code->bytes && target->instructions && code->size <= LIMIT_INFERRED_SIZE;
}

/* False if it is not known how the code is entered. */
static bool infer_frames(struct rule_chooser *chooser, const struct runtime_code *about,
			 const struct frame_rules *fallback)
{
	const struct architecture *target = chooser->target;
	struct jitreg_code code = about->code;
	uint32_t inherited = about->inherited_frame_size ? about->inherited_frame_size(&code) : 0;
	const struct jitreg_step inherited_frame[] = {
		{0, JITREG_STEP_CFA, target->stack_pointer, (int32_t)inherited},
		{0, JITREG_STEP_SAVED, target->frame_pointer, -2 * WORD},
	};
	bool is_called = about->entry == ENTRY_CALL ||
			 (about->entry != ENTRY_JUMP && opens_with_frame(target, &code));
	struct inference inference;
	struct problem problem;

	code.steps = inherited_frame;
	code.step_count = inherited ? COUNT_OF(inherited_frame) : 0;
	if ((!is_called && !inherited && about->entry != ENTRY_UNKNOWN) ||
	    inference_init(&inference, target, &code, &problem))
		return false;
	begin_frames(chooser);

	/* A return that fits the state at entry shows that state to be right. */
	bool is_known = (is_called || inference.confirmed) && (fallback || !inference.is_void) &&
			!inference_write(&chooser->frames, &inference, &code, fallback, &problem);

	inference_deinit(&inference);
	return is_known;
}

/* One rule for all the code, or a gap if that is NULL. */
static void write_one_rule(struct rule_chooser *chooser, const struct jitreg_code *code,
			   const struct frame_rules *rule)
{
	const struct architecture *target = chooser->target;
	struct frame_rules written = {
		.cfa = {RULE_REGISTER, target->stack_pointer, target->call_push_size, 0}};
	struct cfi_writer fde;

	begin_frames(chooser);
	cfi_begin_fde(&fde, &chooser->frames, target, (uintptr_t)code->start, 0, NULL);
	if (rule)
		rules_write(&fde, 0, &written, rule);
	else
		cfi_write_gap(&fde, 0, (uint32_t)code->size);
	cfi_end_fde(&fde, (uint32_t)code->size);
	chooser->gap_count += !rule;
}

static void set_frames(struct jitreg_code *code, const void *bytes, size_t size)
{
	code->unwind = JITREG_UNWIND_EH_FRAME;
	code->eh_frame = copy_text(bytes, size);
	code->eh_frame_size = size;
}

static void derive_frames(struct rule_chooser *chooser, struct runtime_code *about)
{
	const struct architecture *target = chooser->target;
	struct jitreg_code *code = &about->code;
	bool has_chain = about->chain == CHAIN_KEPT ||
			 (about->chain == CHAIN_OPTIONAL && links_frame(target, code, SIZE_MAX));

	if (about->entry == ENTRY_CALL_FRAMELESS) {
		code->unwind = JITREG_UNWIND_STEPS; /* No steps means a leaf. */
		return;
	}
	if (has_chain && about->entry == ENTRY_CALL && !can_infer(target, code)) {
		code->unwind = JITREG_UNWIND_FRAME_POINTER;
		return;
	}

	struct frame_rules chain = chain_rules(target);
	const struct frame_rules *fallback = has_chain ? &chain : NULL;

	if (!can_infer(target, code) || !infer_frames(chooser, about, fallback))
		write_one_rule(chooser, code, fallback);
	if (chooser->frames.error)
		out_of_memory();
	set_frames(code, chooser->frames.bytes, chooser->frames.size);
}

void rule_chooser_choose(struct rule_chooser *chooser, struct runtime_code *about)
{
	struct jitreg_code *code = &about->code;
	const struct jitreg_code **identical = NULL;

	if (!(about->has_rough_rules && can_infer(chooser->target, code)) &&
	    has_own_rules(chooser, code))
		return;
	free((void *)code->eh_frame);
	code->eh_frame = NULL;
	code->eh_frame_size = 0;
	/* An interpreter may have a copy of its entry for each function. */
	chooser->inferred.value_size = sizeof(void *);
	if (code->bytes && code->kind == JITREG_KIND_INTERPRETER && about->chain == CHAIN_KEPT &&
	    about->entry == ENTRY_CALL)
		identical = intern_value_of(&chooser->inferred, code->bytes, code->size);
	if (identical && *identical) {
		set_frames(code, (*identical)->eh_frame, (*identical)->eh_frame_size);
		return;
	}
	derive_frames(chooser, about);
	if (identical && code->eh_frame)
		*identical = code;
}
