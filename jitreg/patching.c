/* The public calls around a patch of registered code. */
#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/base/sandbox.h"
#include "jitreg/debugger/announce.h"
#include "jitreg/debugger/hook.h"
#include "jitreg/debugger/live-frames.h"
#include "jitreg/store/map.h"

#include <errno.h>
#include <stdlib.h>

/* A patch of a parked function. Several threads may patch one function at once. */
struct open_patch {
	struct open_patch *next;
	uint64_t address, function;
};

static struct open_patch *open_patches;

static bool is_being_patched(uint64_t function)
{
	for (const struct open_patch *patch = open_patches; patch; patch = patch->next)
		if (patch->function == function)
			return true;
	return false;
}

/* Parking costs a debugger several stops, and most patches are nowhere near a breakpoint. */
static bool may_cover_breakpoint(uint64_t start, uint64_t end)
{
	for (start -= start % HOST_BREAKPOINT_SIZE; start < end; start += HOST_BREAKPOINT_SIZE)
		if (has_breakpoint_at(start))
			return true;
	return is_sandboxed();
}

static bool begin_patch(uint64_t address, size_t size)
{
	struct span span;
	const struct group *group = debugger_is_present() ? map_find(address, &span) : NULL;

	if (!group ||
	    !(group->parked
		      ? is_being_patched(span.start)
		      : may_cover_breakpoint(address, address + min_u64(size, span.end - address))))
		return true;

	struct open_patch *patch = malloc(sizeof *patch);

	if (!patch || !debugger_lift_breakpoints(span.start, span.end)) {
		free(patch);
		return false;
	}
	*patch = (struct open_patch){open_patches, address, span.start};
	__atomic_store_n(&open_patches, patch, __ATOMIC_RELAXED);
	return true;
}

static bool end_patch(uint64_t address, size_t size)
{
	struct open_patch **link = &open_patches;
	struct span span;

	(void)size;
	while (*link && (*link)->address != address)
		link = &(*link)->next;
	if (!*link)
		return true;

	struct open_patch *patch = *link;
	const struct group *group = map_find_start(patch->function, &span);

	__atomic_store_n(link, patch->next, __ATOMIC_RELAXED);
	free(patch);
	return !group || !group->parked || is_being_patched(span.start) ||
	       debugger_restore_breakpoints(span.start, span.end);
}

OUT_OF_LINE static int change(bool (*step)(uint64_t address, size_t size), const char *call,
			      const void *address, size_t size)
{
	struct problem problem;

	registry_lock();
	debugger_begin_change();

	bool is_done = step((uintptr_t)address, size);

	debugger_end_change();
	registry_unlock();
	return is_done ? 0 : fail(refuse_no_memory(&problem), call, NULL, &problem);
}

int jitreg_will_patch(const void *address, size_t size)
{
	return debugger_may_be_present() ? change(begin_patch, "jitreg_will_patch", address, size)
					 : 0;
}

int jitreg_patched(const void *address, size_t size)
{
	if (LIKELY(!__atomic_load_n(&open_patches, __ATOMIC_RELAXED)))
		return 0;
	return change(end_patch, "jitreg_patched", address, size);
}
