/* Ends a walk that gets nowhere, in constant space. Async-signal-safe. */
#ifndef DWARFGEN_UNWIND_PROGRESS_H
#define DWARFGEN_UNWIND_PROGRESS_H

#include "dwarfgen/base/hash.h"
#include "dwarfgen/unwind/registers.h"
#include "jitreg/jitreg.h"

/* A stack pointer that falls means another stack. No real chain has this many. */
enum { STACK_SWITCH_LIMIT = 4096 };

/* It starts as zeros. */
struct walk_progress {
	uint64_t landmark; /* Stands for some earlier switch of stacks. */
	uint32_t switches, steps_in_place;
};

/* Any number of interpreted calls can share a stack pointer. This is Brent's search too. */
static inline enum jitreg_walk_end check_in_place(struct walk_progress *progress,
						  const struct registers *caller, uint64_t sp)
{
	uint64_t cursor = caller->cursor_column ? caller->values[caller->cursor_column] : 0;
	uint64_t place = hash_word(hash_word(hash_word(0, sp), cursor), caller->pc);
	uint32_t count = ++progress->steps_in_place;

	if (place == progress->landmark || !count)
		return JITREG_WALK_LOOP;
	if (!(count & (count - 1)))
		progress->landmark = place;
	return JITREG_WALK_GOING;
}

/* Follows each step. */
static inline enum jitreg_walk_end check_progress(struct walk_progress *progress,
						  const struct registers *current,
						  const struct registers *caller,
						  unsigned stack_pointer)
{
	uint64_t from = current->values[stack_pointer], to = caller->values[stack_pointer];

	if (!caller->pc && !caller->is_stopped)
		return JITREG_WALK_OUTERMOST;
	if (to > from)
		return JITREG_WALK_GOING;
	if (to == from && caller->pc == current->pc && !caller->cursor_column)
		return JITREG_WALK_LOOP;
	if (to == from)
		return check_in_place(progress, caller, to);

	/* Brent's search for a cycle. It compares steps, not callers: in HotSpot's interpreter for
	 * aarch64, two frames can have the same pc and stack pointer. */
	uint64_t place = to ^ caller->pc ^ from << 24;

	if (place == progress->landmark || ++progress->switches == STACK_SWITCH_LIMIT)
		return JITREG_WALK_LOOP;
	if (!(progress->switches & (progress->switches - 1)))
		progress->landmark = place;
	return JITREG_WALK_GOING;
}

#endif
