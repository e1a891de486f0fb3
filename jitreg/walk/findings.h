/* Looks up the registered code at an instruction, and says for how long its rule may be cached.
 * Both the full step and the backtrace's shorter one inline this. Async-signal-safe. */
#ifndef JITREG_WALK_FINDINGS_H
#define JITREG_WALK_FINDINGS_H

#include "dwarfgen/image/deopt-section.h"
#include "dwarfgen/image/frames.h"
#include "jitreg/store/map.h"
#include "jitreg/walk/object-calls.h"
#include "jitreg/walk/rule-cache.h"
#include "jitreg/walk/walk.h"

struct findings {
	const struct function_note *note; /* NULL if the code is not registered. */
	uint64_t start;
	uint32_t size;
	bool has_rules, may_cache;
	struct cached_rule rule; /* With its proof, and no offsets yet. */
	jitreg_step_hook *hook;
};

/* Takes what it needs from a function's records, which are those from offset on. */
typedef bool rules_reader(void *context, const struct cfi_section *frames, size_t offset,
			  uint64_t address);

static ALWAYS_INLINE void find_registered(struct findings *found, uint64_t address, struct pin *pin,
					  rules_reader *read, void *context)
{
	uint64_t large_count = rule_cache_count(LARGE_CODE_COUNTER);
	const struct object *object = NULL;
	const struct group *group;
	struct function function, of_object;
	struct span span;

	found->rule = (struct cached_rule){.proof = rule_cache_count(region_counter(address)),
					   .flags = region_counter(address)};
	found->note = NULL;
	found->hook = NULL;
	found->may_cache = true;
	do {
		found->has_rules = false;
		group = map_find_pinned(address, &span, pin);
		if (group)
			function = group_function(group, &span);
		else if (objects_have_code() &&
			 (object = find_current_object(address, &of_object, pin)))
			function = of_object;
		else
			return;

		size_t offset;
		struct cfi_section frames = frames_of(&function, &offset);

		__builtin_prefetch(function_note(&function));
		found->has_rules = read(context, &frames, offset, address);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (group && !spans_get(&group->spans, span.index, &span));

	found->start = function.start;
	found->size = function.size;
	found->note = function_note(&function);
	found->hook = __atomic_load_n(&kind_hooks[found->note->kind].step, __ATOMIC_ACQUIRE);
	/* Another JIT does not say when its code goes. */
	found->may_cache = !found->hook && !(object && object->foreign.address);
	if (function.size > REGION_SIZE)
		found->rule =
			(struct cached_rule){.proof = large_count, .flags = LARGE_CODE_COUNTER};
}

/* For a rule from a library that can be closed. */
static inline void tie_to_library(struct findings *found, uint64_t identity)
{
	found->may_cache &= identity != 0;
	found->rule.proof += identity;
	found->rule.flags |= CACHED_CLOSABLE;
}

static inline bool is_ordinary_frame(const struct unwind_traits *traits)
{
	return !traits->signal_frame && traits->return_column == HOST_RETURN;
}

#endif
