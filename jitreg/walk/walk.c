#include "jitreg/walk/walk.h"

#include "dwarfgen/image/deopt-section.h"
#include "dwarfgen/image/frames.h"
#include "jitreg/store/map.h"
#include "jitreg/walk/cached-step.h"
#include "jitreg/walk/unwind-row.h"

struct kind_hooks kind_hooks[KIND_COUNT];

/* A stack pointer that does not rise means another stack. No real chain has this many. */
enum { SWITCH_LIMIT = 4096 };

/* What the look-up of a frame's code gives. */
struct findings {
	struct cfi_fde fde;
	bool has_fde, keeps_frame_pointer, may_cache;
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

static void find_registered(struct jitreg_frame *frame, struct findings *found)
{
	uint64_t address = (uintptr_t)frame->instruction;
	uint64_t large_count = rule_cache_count(LARGE_CODE_COUNTER);
	const struct group *group;
	struct function function;
	struct span span;

	do {
		found->has_fde = false;
		group = map_find(address, &span);
		if (!group)
			return;
		function = group_function(group, &span);
		found->has_fde = find_function_fde(&function, address, &found->fde);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (!spans_get(&group->spans, span.index, &span));

	const struct function_note *note = function_note(&function);

	frame_set_code(frame, function.start, function.size, note->kind);
	found->keeps_frame_pointer = note->unwind == JITREG_UNWIND_FRAME_POINTER;
	found->hook = __atomic_load_n(&kind_hooks[note->kind].step, __ATOMIC_ACQUIRE);
	found->may_cache &= !found->hook;
	if (function.size > REGION_SIZE)
		found->rule =
			(struct cached_rule){.proof = large_count, .flags = LARGE_CODE_COUNTER};
}

/* makecontext() and its kin start a stack with a return address that follows no call. */
static bool is_start_of_function(const struct library *library, uint64_t pc)
{
	struct cfi_fde fde;

	return library_find_fde(library, pc, &fde) && fde.start == pc;
}

/* Returns how the walk ends if there is no FDE. */
static enum jitreg_walk_end find_native(struct jitreg_frame *frame, struct findings *found)
{
	uint64_t address = (uintptr_t)frame->instruction;
	struct library library;

	if (!library_find(address, &library))
		return frame_is_registered(frame) ? JITREG_WALK_NO_RULE : JITREG_WALK_UNKNOWN_CODE;
	if (!frame_is_registered(frame))
		frame_set_library(frame, &library);
	found->has_fde = library_find_fde(&library, address, &found->fde);
	if (!found->has_fde)
		return is_start_of_function(&library, (uintptr_t)frame->pc) ? JITREG_WALK_OUTERMOST
									    : JITREG_WALK_NO_RULE;
	if (found->may_cache && !library_is_permanent(&library)) {
		uint64_t identity = library_identity(&library);

		found->may_cache = identity != 0;
		found->rule.proof += identity;
		found->rule.flags |= CACHED_CLOSABLE;
	}
	return JITREG_WALK_GOING;
}

static enum jitreg_walk_end leave_signal_frame(struct walk *walk)
{
	uint64_t context = walk->frame.sp + HOST_CONTEXT_OFFSET;

	walk->frame.type = JITREG_FRAME_SIGNAL;
	if (!readable_reach(&walk->readable, context) ||
	    !readable_reach(&walk->readable, context + HOST_CONTEXT_SIZE - sizeof(uint64_t)))
		return JITREG_WALK_UNREADABLE;
	host_read_context(&walk->caller, (const ucontext_t *)context);
	walk->frame.cfa = walk->caller.values[HOST_SP];
	return JITREG_WALK_GOING;
}

/* Where no rule says so: at the end of an epilogue, in a PLT, after a call through NULL. */
static bool has_no_frame(const struct walk *walk, const struct findings *found)
{
	uint64_t pc = walk->current.pc;

	if (!walk->current.is_stopped)
		return false;
	if (found->has_fde)
		return found->keeps_frame_pointer &&
		       memory_holds(pc, host_return, sizeof host_return);
	return walk->frame.type == JITREG_FRAME_NATIVE ? host_is_in_plt(pc) : !pc;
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

static enum jitreg_walk_end follow_rules(struct walk *walk, struct findings *found)
{
	const struct unwind_traits *traits = &found->fde.traits;
	uint64_t instruction = (uintptr_t)walk->frame.instruction;
	enum jitreg_walk_end end = JITREG_WALK_GOING;
	struct unwind_row row;

	find_registered(&walk->frame, found);
	if (!found->has_fde)
		end = find_native(&walk->frame, found);
	/* The kernel's, qemu's and musl's trampolines have no rules, or too few. */
	if ((!found->has_fde || traits->signal_frame) && !frame_is_registered(&walk->frame) &&
	    memory_holds(walk->current.pc, host_sigreturn, sizeof host_sigreturn))
		return leave_signal_frame(walk);
	if (has_no_frame(walk, found)) {
		row_of_entry(&row);
		return row_apply(walk, &row, HOST_RETURN);
	}
	if (end)
		return end;
	if (cfi_row_at(&found->fde, (uint32_t)(instruction - found->fde.start), &row))
		return JITREG_WALK_BAD_RULE;
	if (found->may_cache && !traits->signal_frame && traits->return_column == HOST_RETURN &&
	    row_compress(&row, &found->rule))
		remember(walk, &row, &found->rule);
	walk->caller.is_stopped = traits->signal_frame;
	return row_apply(walk, &row, traits->return_column);
}

static enum jitreg_walk_end check_progress(struct walk *walk)
{
	const struct registers *caller = &walk->caller;
	uint64_t sp = caller->values[HOST_SP];

	if (!caller->pc && !caller->is_stopped)
		return JITREG_WALK_OUTERMOST;
	if (sp > walk->frame.sp)
		return JITREG_WALK_GOING;
	if (sp == walk->frame.sp && caller->pc == walk->current.pc)
		return JITREG_WALK_LOOP;

	/* Brent's search for a cycle. It compares steps, not callers: in HotSpot's interpreter for
	 * aarch64, two frames can have the same pc and stack pointer. */
	uint64_t place = sp ^ caller->pc ^ walk->frame.sp << 24;

	if (place == walk->landmark || ++walk->switches == SWITCH_LIMIT)
		return JITREG_WALK_LOOP;
	if (!(walk->switches & (walk->switches - 1)))
		walk->landmark = place;
	return JITREG_WALK_GOING;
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
	/* The rules of a PLT ask for the pc, as a register. */
	if ((int)HOST_RETURN == HOST_COLUMNS - 1) {
		walk->current.values[HOST_RETURN] = pc;
		walk->current.known |= BIT(HOST_RETURN);
	}
	walk->frame = (struct jitreg_frame){
		.pc = (const void *)pc,
		.instruction = (const void *)instruction,
		.sp = walk->current.values[HOST_SP],
	};
	if (walk->caching == CACHING_DETAILS && step_by_cache(walk)) {
		walk->end = check_progress(walk);
		return;
	}
	found.keeps_frame_pointer = false;
	found.may_cache = walk->caching != CACHING_NOTHING;
	found.hook = NULL;
	found.rule = (struct cached_rule){
		.proof = rule_cache_count(region_counter(instruction)),
		.flags = region_counter(instruction),
	};

	unsigned ticket = reader_enter();

	walk->end = follow_rules(walk, &found);
	reader_leave(ticket);
	if (found.hook)
		found.hook((struct jitreg_walk *)walk, &walk->frame);
	if (!walk->end)
		walk->end = check_progress(walk);
}
