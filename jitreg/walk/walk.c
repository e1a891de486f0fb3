#include "jitreg/walk/walk.h"

#include "dwarfgen/unwind/step.h"
#include "jitreg/objects/foreign-code.h"
#include "jitreg/walk/cached-step.h"
#include "jitreg/walk/findings.h"

struct kind_hooks kind_hooks[KIND_COUNT];

/* What the look-up of a frame's code gives. */
struct full_step {
	struct findings found;
	struct cfi_fde fde;
	struct frame_code code;
};

static bool read_fde(void *fde, const struct cfi_section *frames, size_t offset, uint64_t address)
{
	return cfi_find_fde(frames, offset, frames->size, address, fde);
}

OUT_OF_LINE static void find_generated(struct walk *walk, struct full_step *full, struct pin *pin)
{
	struct findings *found = &full->found;

	find_registered(found, (uintptr_t)walk->frame.instruction, pin, read_fde, &full->fde);
	found->may_cache &= walk->caching != CACHING_NOTHING;
	full->code = (struct frame_code){.fde = found->has_rules ? &full->fde : NULL};
	if (!found->note)
		return;
	frame_set_code(&walk->frame, found->start, found->size, found->note->kind);
	full->code.origin = CODE_GENERATED;
	full->code.keeps_frame_pointer = found->note->unwind == JITREG_UNWIND_FRAME_POINTER;
}

static void find_native(struct walk *walk, struct full_step *full)
{
	struct jitreg_frame *frame = &walk->frame;
	uint64_t address = (uintptr_t)frame->instruction;
	struct library library;

	if (!(walk->caching == CACHING_RULES ? library_locate : library_find)(address, &library))
		return;
	if (!frame_is_registered(frame)) {
		frame_set_library(frame, &library);
		full->code.origin = CODE_NATIVE;
	}
	if (!library_find_fde(&library, address, &full->fde)) {
		full->code.precedes_function = library_find_fde(&library, address + 1, &full->fde);
		return;
	}
	full->code.fde = &full->fde;
	if (full->found.may_cache && !library_is_permanent(&library))
		tie_to_library(&full->found, library_identity(&library));
}

static void remember(struct walk *walk, const struct unwind_row *row,
		     const struct cached_rule *rule)
{
	union rule_details details;
	bool is_detailed = walk->caching == CACHING_DETAILS && !(rule->flags & CACHED_OUTERMOST) &&
			   details_init(&details, row, &walk->frame);

	walk->has_learned = true;
	if (is_detailed || walk->caching == CACHING_RULES)
		rule_cache_store((uintptr_t)walk->frame.instruction, rule,
				 is_detailed ? &details : NULL);
}

OUT_OF_LINE static enum jitreg_walk_end follow_rules(struct walk *walk, struct full_step *full)
{
	struct unwind_step step = {
		.architecture = HOST_ARCHITECTURE,
		.memory = &walk->readable.memory,
		.stack = &walk->readable.stack,
		.current = &walk->current,
		.caller = &walk->caller,
	};
	struct unwind_row row;
	enum jitreg_walk_end end = unwind_frame(&step, &full->code, &row);

	walk->caller.pc = host_plain_address(walk->caller.pc);
	walk->frame.cfa = step.cfa;
	walk->missed_register |= step.missed_register;
	if (step.is_signal_frame)
		walk->frame.type = JITREG_FRAME_SIGNAL;
	if (full->found.may_cache && step.used_fde && is_ordinary_frame(&full->fde.traits) &&
	    row_compress(&row, &full->found.rule))
		remember(walk, &row, &full->found.rule);
	return end;
}

/* For code that is neither ours nor a library's. */
OUT_OF_LINE static enum jitreg_walk_end follow_foreign_rules(struct walk *walk,
							     struct full_step *full)
{
	uint64_t address = (uintptr_t)walk->frame.instruction;
	struct foreign_code code;

	if (!foreign_code_open(&code, address))
		return follow_rules(walk, full);
	frame_set_code(&walk->frame, code.start, (uint32_t)code.size, JITREG_KIND_FUNCTION);
	full->code.origin = CODE_GENERATED;
	full->found.may_cache = false;
	if (cfi_find_fde(&code.frames, 0, code.frames.size, address, &full->fde))
		full->code.fde = &full->fde;

	enum jitreg_walk_end end = follow_rules(walk, full);

	foreign_code_close(&code);
	return end;
}

void walk_step(struct walk *walk)
{
	uint64_t pc = walk->caller.pc;
	uint64_t instruction = pc - !walk->caller.is_stopped;

#pragma GCC unroll 32
	for (int i = 0; i < HOST_COLUMNS; i++)
		walk->current.values[i] = walk->caller.values[i];
	walk->current.pc = pc;
	walk->current.known = walk->caller.known;
	walk->current.is_stopped = walk->caller.is_stopped;
	walk->caller.is_stopped = false;
	walk->frame = (struct jitreg_frame){
		.pc = (const void *)pc,
		.instruction = (const void *)instruction,
		.sp = walk->current.values[HOST_SP],
	};
	if (walk->caching == CACHING_DETAILS && step_by_cache(walk)) {
		walk->end = check_progress(&walk->progress, &walk->current, &walk->caller, HOST_SP);
		return;
	}

	struct full_step full;
	struct pin pin;

	pin_begin(&pin);
	find_generated(walk, &full, &pin);
	if (!full.code.fde)
		find_native(walk, &full);
	walk->end = UNLIKELY(full.code.origin == CODE_UNKNOWN) ? follow_foreign_rules(walk, &full)
							       : follow_rules(walk, &full);
	pin_end(&pin);
	if (full.found.hook)
		full.found.hook((struct jitreg_walk *)walk, &walk->frame);
	if (!walk->end)
		walk->end = check_progress(&walk->progress, &walk->current, &walk->caller, HOST_SP);
}
