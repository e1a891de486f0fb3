#include "jitreg/debugger/step-guard.h"

#include "dwarfgen/image/lines.h"
#include "jitreg/debugger/hook.h"
#include "jitreg/debugger/live-frames.h"
#include "jitreg/debugger/procfs.h"
#include "jitreg/debugger/trap-guard.h"
#include "jitreg/debugger/watch-guard.h"
#include "jitreg/store/map.h"
#include "jitreg/store/placement.h"

DEFINE_HOOK(".text", "interrupt_step", ".globl", "jitreg_step_interrupted", HOST_TRAP);
__attribute__((visibility("hidden"))) void interrupt_step(void);

enum { MOST_COUNTED = 256 };

static uint8_t *probe;

/* Of the present change. */
static struct {
	bool knows_frames, must_interrupt;
	struct live_functions live;
	struct counted {
		uint64_t start, end;
		size_t breakpoints;
	} counted[MOST_COUNTED];
	size_t counted_count;
} change;

void step_guard_set_probe(uint8_t *code)
{
	probe = code;
}

static bool gdb_is_stepping(void)
{
	return probe && host_is_breakpoint(probe);
}

static struct live_functions live_functions(void)
{
	if (!change.knows_frames)
		live_frames_find(&change.live, false);
	change.knows_frames = true;
	return change.live;
}

static bool has_frame(uint64_t start, uint64_t end)
{
	struct live_functions live = live_functions();

	for (size_t i = 0; i < live.count; i++)
		if (is_within(&live.items[i], start, end))
			return true;
	return false;
}

bool function_is_in_use(const struct function *function)
{
	struct line_cursor cursor = lines_of(function);
	struct jitreg_position position = {0};

	if (has_frame(function->start, function_end(function)))
		return true;
	do
		if (has_breakpoint_at(function->start + position.offset))
			return true;
	while (lines_next(&cursor, &position));
	return false;
}

bool group_is_in_use(const struct group *group)
{
	struct span span;

	if (group->spans.count > 1 || !spans_get(&group->spans, 0, &span))
		return has_frame(group->start, group->end);

	struct function function = group_function(group, &span);

	return function_is_in_use(&function);
}

static size_t count_breakpoints(uint64_t start, uint64_t end)
{
	const uint8_t *code;
	size_t count = 0;
	size_t size;

	for (start = align_up(start, HOST_BREAKPOINT_SIZE);
	     start < end && (code = procfs_peek(start, &size)); start += size)
		for (size_t i = 0; i < size && start + i < end; i += HOST_BREAKPOINT_SIZE)
			count += host_is_breakpoint(code + i);
	return count;
}

void step_guard_will_withdraw(const struct group *group)
{
	/* While its successors were announced, the user may have stopped in its code. */
	if (group->spans.count > 1)
		change.knows_frames = false;

	struct live_functions live = live_functions();

	procfs_forget();
	for (size_t i = 0; i < live.count && !group->parked; i++) {
		const struct live_function *function = &live.items[i];

		if (is_within(function, group->start, group->end) &&
		    change.counted_count < MOST_COUNTED)
			change.counted[change.counted_count++] =
				(struct counted){function->start, function->end,
						 count_breakpoints(function->start, function->end)};
	}
	watch_guard_will_withdraw(group, &change.live);
}

/* lldb sets the user's breakpoints again in a new image, but not those of a step. */
void step_guard_look_for_lost_steps(void)
{
	procfs_forget();
	for (size_t i = 0; i < change.counted_count && !gdb_is_stepping(); i++) {
		const struct counted *function = &change.counted[i];
		struct span span;
		const struct group *group = map_find_start(function->start, &span);

		if (!group || !function->breakpoints)
			continue;

		uint64_t stand_in = (uintptr_t)group_stand_in(group);
		size_t left = count_breakpoints(span.start, span.end);

		if (group->parked)
			left += count_breakpoints(stand_in, stand_in + span.end - span.start);
		change.must_interrupt |= left < function->breakpoints;
	}
	change.counted_count = 0;
}

static void interrupt_if_due(void)
{
	if (change.must_interrupt)
		trap_guard_call(interrupt_step);
	change.must_interrupt = false;
}

/* A `finish` has a breakpoint where its frame returns to. One where a frame goes on ends a `next`,
 * and only matters if the code is about to be copied or overwritten. */
static void check_gdb_frames(const struct live_function *function)
{
	struct span span;
	const struct group *successor = map_find(function->start, &span);
	bool resumes = function->on_this_thread.at_resumption || function->on_others.at_resumption;

	if (!successor || !(returns_to_breakpoint(function) || (resumes && successor->parked)))
		return;
	change.must_interrupt = true;
	/* The step may end at any moment on another thread. gdb survives that for as long as it has
	 * not used the old image's memory for the next one. */
	if (successor->entry.stamp && !successor->parked)
		interrupt_if_due();
}

void step_guard_withdrew(const struct group *group)
{
	change.must_interrupt |= watch_guard_withdrew(group, &change.live);
	if (!gdb_is_stepping() || group->parked)
		return;
	live_frames_find(&change.live, true);
	for (size_t i = 0; i < change.live.count; i++) {
		const struct live_function *function = &change.live.items[i];

		if (gdb_is_stepping() && is_within(function, group->start, group->end))
			check_gdb_frames(function);
	}
}

void step_guard_will_drop(uint64_t start, uint64_t end)
{
	/* Parking may look at the stacks again, so the list is searched anew each time. */
	for (bool has_parked = true; has_parked;) {
		struct live_functions live = live_functions();
		struct span span;

		has_parked = false;
		for (size_t i = 0; i < live.count && !has_parked; i++) {
			const struct group *group = map_find(live.items[i].start, &span);

			has_parked = group && !group->parked &&
				     is_within(&live.items[i], start, end) &&
				     park_function(span.start);
		}
	}
	step_guard_look_for_lost_steps();
}

void step_guard_end_change(void)
{
	step_guard_look_for_lost_steps();
	interrupt_if_due();
	change.knows_frames = false;
}
