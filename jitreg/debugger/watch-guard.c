#include "jitreg/debugger/watch-guard.h"

#include "dwarfgen/image/deopt-section.h"
#include "jitreg/debugger/announce.h"
#include "jitreg/debugger/hook.h"
#include "jitreg/debugger/procfs.h"
#include "jitreg/debugger/trap-guard.h"
#include "jitreg/store/map.h"

DEFINE_HOOK(".text", "stop_all_threads", ".globl", "jitreg_debug_please_continue", HOST_TRAP);
__attribute__((visibility("hidden"))) void stop_all_threads(void);

enum { MOST_WATCHED = 16 };

/* Of the present withdrawal. */
static struct {
	struct watched {
		uint64_t start;
		struct group *hidden; /* The function's next image, if gdb had that already. */
	} items[MOST_WATCHED];
	size_t count;
	bool is_on_other_thread;
} watched;

static bool has_variables(const struct group *group, const struct live_function *live)
{
	struct span span;
	struct span_search search = spans_search(&group->spans, live->start, live->start + 1);

	if (!spans_next(&search, &span))
		return false;

	struct function function = group_function(group, &span);

	return function_note(&function)->dialect >= DIALECT_VARIABLES;
}

/* Looking at the stacks again for each small image would slow merges down. */
static bool may_be_watched(const struct group *group, const struct live_functions *live)
{
	bool is_in_use = group->spans.count > 1;

	for (size_t i = 0; i < live->count; i++)
		is_in_use |= is_within(&live->items[i], group->start, group->end);
	return is_in_use && !group->parked && group->image.dialect >= DIALECT_VARIABLES &&
	       !procfs_tracer_is_lldb();
}

static bool is_noted(uint64_t start)
{
	for (size_t i = 0; i < watched.count; i++)
		if (watched.items[i].start == start)
			return true;
	return false;
}

static void hide_watched_functions(const struct group *group, struct live_functions *live)
{
	live_frames_find(live, true);
	for (size_t i = 0; i < live->count && watched.count < MOST_WATCHED; i++) {
		const struct live_function *function = &live->items[i];
		struct span span;
		struct group *next = map_find(function->start, &span);

		if (!returns_to_breakpoint(function) || !has_variables(group, function) ||
		    is_noted(function->start))
			continue;
		if (!next || next == group || !next->entry.stamp || next->parked ||
		    next->live_count > 1)
			next = NULL;
		watched.items[watched.count++] = (struct watched){function->start, next};
		watched.is_on_other_thread |= function->on_others.at_return;
		if (next)
			debugger_hide_image(&next->entry);
	}
}

static bool has_lost_breakpoint(struct live_functions *live)
{
	live_frames_find(live, true);
	for (size_t i = 0; i < live->count; i++)
		if (is_noted(live->items[i].start) && !returns_to_breakpoint(&live->items[i]))
			return true;
	return false;
}

void watch_guard_will_withdraw(const struct group *group, struct live_functions *live)
{
	watched.count = 0;
	watched.is_on_other_thread = false;
	if (may_be_watched(group, live))
		hide_watched_functions(group, live);
}

bool watch_guard_withdrew(const struct group *group, struct live_functions *live)
{
	/* The user may have had a prompt since then. */
	if (may_be_watched(group, live))
		hide_watched_functions(group, live);
	if (watched.is_on_other_thread)
		trap_guard_call(stop_all_threads);
	for (size_t i = 0; i < watched.count; i++)
		if (watched.items[i].hidden)
			debugger_show_image(&watched.items[i].hidden->entry);
	return watched.count && has_lost_breakpoint(live);
}
