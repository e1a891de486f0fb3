#include "jitreg/fragments.h"

#include "dwarfgen/cfi/fragment.h"
#include "dwarfgen/image/description.h"
#include "dwarfgen/image/frames.h"
#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/store/map.h"
#include "jitreg/walk/loaded-objects.h"

/* On the heap, since an add has little stack. */
struct continuation {
	struct jitreg_code code;
	struct fragment fragment;
	struct cfi_fde fde;
};

static int inherit(struct continuation *it)
{
	return fragment_inherit(&it->fragment, HOST_ARCHITECTURE, &it->fde,
				(uint32_t)((uintptr_t)it->code.continues - it->fde.start),
				&it->code);
}

/* These two give -ENOENT if the address is not theirs. */
static int inherit_from_registered(struct continuation *it, uint64_t address)
{
	int result = -ENOENT;
	struct span span;

	registry_lock();

	const struct group *group = map_find(address, &span);

	if (group) {
		struct function function = group_function(group, &span);
		size_t offset;
		struct cfi_section frames = frames_of(&function, &offset);

		result = cfi_find_fde(&frames, offset, frames.size, address, &it->fde) ? inherit(it)
										       : -ENODATA;
	}
	registry_unlock();
	return result;
}

static int inherit_from_native(struct continuation *it, uint64_t address)
{
	struct library library;

	if (!library_find(address, &library))
		return -ENOENT;
	return library_find_fde(&library, address, &it->fde) ? inherit(it) : -ENODATA;
}

OUT_OF_LINE static int find_inherited_steps(struct continuation *it, struct problem *problem)
{
	const void *address = it->code.continues;
	int result = inherit_from_registered(it, (uintptr_t)address);

	if (result == -ENOENT)
		result = inherit_from_native(it, (uintptr_t)address);
	if (result == -ENOMEM)
		return refuse_no_memory(problem);
	if (!result)
		return 0;
	return refuse(problem, EINVAL, "continues is %p, %s", address,
		      result == -ENOENT ? "which is in neither registered code nor a library"
					: "where the code has no unwind rule to go on with");
}

/* Counts a refused step as the program does, without the inherited ones ahead of it. */
OUT_OF_LINE static void renumber_step(struct problem *problem, size_t inherited_count)
{
	struct problem old = *problem;
	size_t index;
	const char *rest = refused_step(&old, &index);

	if (!rest)
		return;
	if (index < inherited_count)
		refuse(problem, 0, "continues has a rule that is refused as a step: %s", rest + 2);
	else
		refuse(problem, 0, "steps[%zu%s", index - inherited_count, rest);
}

int draft_add_fragment(struct draft *draft, const struct jitreg_code *code, struct problem *problem)
{
	int result = description_check(draft->target, code, problem);
	struct continuation *it = result ? NULL : calloc(1, sizeof *it);

	if (!it)
		return result ?: refuse_no_memory(problem);
	it->code = *code;
	result = find_inherited_steps(it, problem)
			 ?: (code->interpreter ? draft_add_interpreting
					       : draft_add)(draft, &it->code, problem);
	if (result)
		renumber_step(problem, it->fragment.inherited_count);
	fragment_deinit(&it->fragment);
	free(it);
	return result;
}
