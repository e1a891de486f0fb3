#include "jitreg/debugger/overwritten-code.h"

#include "jitreg/debugger/hook.h"
#include "jitreg/debugger/procfs.h"
#include "jitreg/store/map.h"
#include "jitreg/store/placement.h"

#include <stdlib.h>

/* Returns how much of it can be read. */
static size_t copy_code(uint8_t *to, uint64_t start, size_t wanted)
{
	const uint8_t *code;
	size_t done = 0;
	size_t size;

	procfs_forget();
	for (; done < wanted && (code = procfs_peek(start + done, &size)); done += size) {
		size = min_u64(size, wanted - done);
		memcpy(to + done, code, size);
	}
	return done;
}

/* Only where debuggers have moved a breakpoint to the stand-in: elsewhere the program may be at
 * work. A breakpoint that was still there has rightly gone. */
static void undo_stale_bytes(uint64_t start, const uint8_t *before, size_t size)
{
	struct span span;
	const struct group *group = map_find(start, &span);

	for (size_t i = 0; group->parked && i + HOST_BREAKPOINT_SIZE <= size;
	     i += HOST_BREAKPOINT_SIZE)
		if (host_is_breakpoint(group_stand_in(group) + i) &&
		    !host_is_breakpoint(before + i))
			procfs_write(start + i, before + i, HOST_BREAKPOINT_SIZE);
}

static void protect_function(const struct span *span)
{
	uint8_t *before = malloc(span->end - span->start);
	size_t size = before ? copy_code(before, span->start, span->end - span->start) : 0;

	if (size && park_function(span->start))
		undo_stale_bytes(span->start, before, size);
	free(before);
}

/* The lowest function that overlaps the range. */
static bool find_first(uint64_t start, uint64_t end, struct span *first, bool *is_parked)
{
	struct span span;

	first->start = UINT64_MAX;
	for (const struct group *group = map_group_after(start);
	     group->start < end && first->start == UINT64_MAX; group = group_next(group)) {
		*is_parked = group->parked;
		for (struct span_search search = spans_search(&group->spans, start, end);
		     spans_next(&search, &span);)
			if (span.start < first->start)
				*first = span;
	}
	return first->start != UINT64_MAX;
}

void protect_overwritten_code(uint64_t start, uint64_t end)
{
	struct span span = {0};
	bool is_parked = false;

	for (; start < end && find_first(start, end, &span, &is_parked); start = span.end)
		if (!is_parked)
			protect_function(&span);
}
