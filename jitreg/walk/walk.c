#include "jitreg/walk/walk.h"

#include "dwarfgen/image/deopt-section.h"
#include "dwarfgen/image/frames.h"
#include "dwarfgen/unwind/step.h"
#include "jitreg/objects/foreign-code.h"
#include "jitreg/store/map.h"
#include "jitreg/walk/cached-step.h"
#include "jitreg/walk/object-calls.h"

struct kind_hooks kind_hooks[KIND_COUNT];

/* What the look-up of a frame's code gives. */
struct findings {
	struct cfi_fde fde;
	struct frame_code code;
	bool may_cache;
	struct cached_rule rule;
	jitreg_step_hook *hook;
};

static bool find_function_fde(const struct function *function, uint64_t address,
			      struct cfi_fde *fde)
{
	size_t offset;
	struct cfi_section section = frames_of(function, &offset);

	return cfi_find_fde(&section, offset, section.size, address, fde);
}

OUT_OF_LINE static bool find_in_object(uint64_t address, struct function *function,
				       struct findings *found, struct pin *pin)
{
	const struct object *object = find_current_object(address, function, pin);

	if (!object)
		return false;
	if (find_function_fde(function, address, &found->fde))
		found->code.fde = &found->fde;
	/* Another JIT does not say when its code goes. */
	found->may_cache &= !object->foreign.address;
	return true;
}

static void find_registered(struct jitreg_frame *frame, struct findings *found, struct pin *pin)
{
	uint64_t address = (uintptr_t)frame->instruction;
	uint64_t large_count = rule_cache_count(LARGE_CODE_COUNTER);
	const struct group *group;
	struct function function;
	struct span span;

	do {
		found->code.fde = NULL;
		group = map_find_pinned(address, &span, pin);
		if (!group && objects_have_code() && find_in_object(address, &function, found, pin))
			break;
		if (!group)
			return;
		function = group_function(group, &span);
		if (find_function_fde(&function, address, &found->fde))
			found->code.fde = &found->fde;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (!spans_get(&group->spans, span.index, &span));

	const struct function_note *note = function_note(&function);

	frame_set_code(frame, function.start, function.size, note->kind);
	found->code.origin = CODE_GENERATED;
	found->code.keeps_frame_pointer = note->unwind == JITREG_UNWIND_FRAME_POINTER;
	found->hook = __atomic_load_n(&kind_hooks[note->kind].step, __ATOMIC_ACQUIRE);
	found->may_cache &= !found->hook;
	if (function.size > REGION_SIZE)
		found->rule =
			(struct cached_rule){.proof = large_count, .flags = LARGE_CODE_COUNTER};
}

static void find_native(struct walk *walk, struct findings *found)
{
	struct jitreg_frame *frame = &walk->frame;
	uint64_t address = (uintptr_t)frame->instruction;
	struct library library;

	if (!(walk->caching == CACHING_RULES ? library_locate : library_find)(address, &library))
		return;
	if (!frame_is_registered(frame)) {
		frame_set_library(frame, &library);
		found->code.origin = CODE_NATIVE;
	}
	if (!library_find_fde(&library, address, &found->fde)) {
		found->code.precedes_function =
			library_find_fde(&library, address + 1, &found->fde);
		return;
	}
	found->code.fde = &found->fde;
	if (found->may_cache && !library_is_permanent(&library)) {
		uint64_t identity = library_identity(&library);

		found->may_cache = identity != 0;
		found->rule.proof += identity;
		found->rule.flags |= CACHED_CLOSABLE;
	}
}

static void remember(const struct walk *walk, const struct unwind_row *row,
		     const struct cached_rule *rule)
{
	union rule_details details;
	bool is_detailed = walk->caching == CACHING_DETAILS && !(rule->flags & CACHED_OUTERMOST) &&
			   details_init(&details, row, &walk->frame);

	if (is_detailed || walk->caching == CACHING_RULES)
		rule_cache_store((uintptr_t)walk->frame.instruction, rule,
				 is_detailed ? &details : NULL);
}

OUT_OF_LINE static enum jitreg_walk_end follow_rules(struct walk *walk, struct findings *found)
{
	const struct unwind_traits *traits = &found->fde.traits;
	struct unwind_step step = {
		.architecture = HOST_ARCHITECTURE,
		.memory = &walk->readable.memory,
		.stack = &walk->readable.stack,
		.current = &walk->current,
		.caller = &walk->caller,
	};
	struct unwind_row row;
	enum jitreg_walk_end end = unwind_frame(&step, &found->code, &row);

	walk->caller.pc = host_plain_address(walk->caller.pc);
	walk->frame.cfa = step.cfa;
	walk->missed_register |= step.missed_register;
	if (step.is_signal_frame)
		walk->frame.type = JITREG_FRAME_SIGNAL;
	if (found->may_cache && step.used_fde && !traits->signal_frame &&
	    traits->return_column == HOST_RETURN && row_compress(&row, &found->rule))
		remember(walk, &row, &found->rule);
	return end;
}

/* For code that is neither ours nor a library's. */
OUT_OF_LINE static enum jitreg_walk_end follow_foreign_rules(struct walk *walk,
							     struct findings *found)
{
	uint64_t address = (uintptr_t)walk->frame.instruction;
	struct foreign_code code;

	if (!foreign_code_open(&code, address))
		return follow_rules(walk, found);
	frame_set_code(&walk->frame, code.start, (uint32_t)code.size, JITREG_KIND_FUNCTION);
	found->code.origin = CODE_GENERATED;
	found->may_cache = false;
	if (cfi_find_fde(&code.frames, 0, code.frames.size, address, &found->fde))
		found->code.fde = &found->fde;

	enum jitreg_walk_end end = follow_rules(walk, found);

	foreign_code_close(&code);
	return end;
}

void walk_step(struct walk *walk)
{
	uint64_t pc = walk->caller.pc;
	uint64_t instruction = pc - !walk->caller.is_stopped;
	struct findings found;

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
	found.code = (struct frame_code){0};
	found.may_cache = walk->caching != CACHING_NOTHING;
	found.hook = NULL;
	found.rule = (struct cached_rule){
		.proof = rule_cache_count(region_counter(instruction)),
		.flags = region_counter(instruction),
	};

	struct pin pin;

	pin_begin(&pin);
	find_registered(&walk->frame, &found, &pin);
	if (!found.code.fde)
		find_native(walk, &found);
	walk->end = UNLIKELY(found.code.origin == CODE_UNKNOWN) ? follow_foreign_rules(walk, &found)
								: follow_rules(walk, &found);
	pin_end(&pin);
	if (found.hook)
		found.hook((struct jitreg_walk *)walk, &walk->frame);
	if (!walk->end)
		walk->end = check_progress(&walk->progress, &walk->current, &walk->caller, HOST_SP);
}
