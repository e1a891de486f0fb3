/* The public frame iterator, and the hooks of each kind of code. */
#include "dwarfgen/unwind/step.h"
#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/walk/rule-cache.h"
#include "jitreg/walk/walk.h"

#include <errno.h>

_Static_assert(sizeof(struct walk) <= sizeof(struct jitreg_walk), "programs provide the room");

__attribute__((noinline)) void jitreg_walk_begin(struct jitreg_walk *iterator, const void *ucontext)
{
	struct walk *walk = walk_of(iterator);

	walk_begin(walk, ucontext);
	walk->caching = CACHING_DETAILS;
	if (!ucontext)
		walk_step(walk);
	walk->frame = (struct jitreg_frame){0};
	walk->current.known = 0;
	walk->current.is_stopped = false;
}

int jitreg_walk_next_sized(struct jitreg_walk *iterator, struct jitreg_frame *frame,
			   size_t frame_size)
{
	struct walk *walk = walk_of(iterator);

	if (walk->end)
		return 0;
	walk_step(walk);
	copy_for_program(frame, frame_size, &walk->frame, sizeof walk->frame);
	return 1;
}

int jitreg_walk_ended(const struct jitreg_walk *walk)
{
	return ((const struct walk *)walk)->end;
}

const char *jitreg_walk_end_text(int end)
{
	return unwind_end_text(end);
}

int jitreg_walk_register(struct jitreg_walk *iterator, uint32_t reg, uintptr_t *value)
{
	struct walk *walk = walk_of(iterator);

	if (reg >= HOST_COLUMNS)
		return -EINVAL;
	if (!walk->current.is_stopped && !(HOST_ARCHITECTURE->callee_saved & BIT(reg)))
		return -ENODATA;
	if (reg >= HOST_ARCHITECTURE->general_count) {
		*value = walk->current.pc;
		return 0;
	}
	return walk_register(walk, reg, value) ? 0 : -ENODATA;
}

int jitreg_walk_read(struct jitreg_walk *walk, uintptr_t address, uintptr_t *value)
{
	return memory_u64(&walk_of(walk)->readable.memory, address, value) ? 0 : -EFAULT;
}

void jitreg_walk_set_caller(struct jitreg_walk *iterator, const void *pc, uintptr_t sp)
{
	struct walk *walk = walk_of(iterator);

	walk->caller.pc = host_plain_address((uintptr_t)pc);
	walk->caller.is_stopped = false;
	walk->end = JITREG_WALK_GOING;
	jitreg_walk_set_caller_register(iterator, HOST_SP, sp);
}

int jitreg_walk_set_caller_register(struct jitreg_walk *walk, uint32_t reg, uintptr_t value)
{
	if (reg >= HOST_COLUMNS)
		return -EINVAL;
	walk_of(walk)->caller.values[reg] = value;
	walk_of(walk)->caller.known |= BIT(reg);
	return 0;
}

int jitreg_hook_kind(uint32_t kind, jitreg_name_hook *name, jitreg_step_hook *step)
{
	struct problem problem;

	if (kind >= KIND_COUNT)
		return fail(refuse(&problem, EINVAL, "kind is %u, no jitreg_kind", kind),
			    "jitreg_hook_kind", NULL, &problem);
	registry_lock();
	__atomic_store_n(&kind_hooks[kind].name, name, __ATOMIC_RELEASE);
	__atomic_store_n(&kind_hooks[kind].step, step, __ATOMIC_RELEASE);
	rule_cache_forget(0, UINT64_MAX);
	registry_unlock();
	return 0;
}
