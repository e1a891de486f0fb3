#include "jitreg/debugger/fast-mode.h"

#include "jitreg/debugger/breakpoint-filter.h"
#include "jitreg/debugger/procfs.h"
#include "jitreg/debugger/tick.h"
#include "jitreg/debugger/trap-guard.h"

#include <pthread.h>

static struct {
	bool has_tracer; /* The plugin's debugger, when the library last looked. */
	bool is_due;	 /* The present change has matched a filter. */
	bool went_unanswered;
	uint64_t last_tick, changes_before;
} state;

/* A debugger that is killed leaves its breakpoint behind, and the next may have no plugin. */
static bool is_plugins_debugger_alive(void)
{
	uint32_t tracer;

	if (!debug_block.tracer)
		return true;
	if (is_new_tick(&state.last_tick) || debug_block.ask)
		state.has_tracer = !procfs_tracer(&tracer) || tracer == debug_block.tracer;
	return state.has_tracer;
}

static void stop_for_plugin(void)
{
	debug_block.is_waiting = true;
	if (!trap_guard_call(fast_mode_notify)) {
		debug_block.mode = PLUGIN_PLAIN;
		debug_block.ask = false;
	}
	debug_block.is_waiting = false;
	/* lldb runs no callback while it evaluates an expression. */
	state.went_unanswered = debug_block.ask;
}

bool fast_mode_begin_change(void)
{
	if (!is_plugins_debugger_alive())
		return false;
	debug_block.matched_code = debug_block.moved_from = debug_block.moved_to = 0;
	state.is_due = state.went_unanswered = false;
	state.changes_before = debug_block.changes;
	if (debug_block.ask)
		stop_for_plugin();
	return debug_block.mode != PLUGIN_PLAIN;
}

static struct change_filter *filters_end(void)
{
	return debug_block.filters + min_u64(debug_block.filter_count, FILTER_LIMIT);
}

void fast_mode_will_add(const struct function *function)
{
	for (struct change_filter *filter = debug_block.filters; filter < filters_end(); filter++) {
		if (filter_matches(filter, function)) {
			debug_block.matched_code = function->start;
			state.is_due = true;
		}
	}
}

bool fast_mode_will_drop(uint64_t start, uint64_t end)
{
	bool matches = false;

	for (struct change_filter *filter = debug_block.filters; filter < filters_end(); filter++)
		if (filter->kind == FILTER_CODE && filter->start < end && filter->end > start)
			filter->has_matched = matches = state.is_due = true;
	return matches;
}

void fast_mode_will_move(uint64_t from, uint64_t to)
{
	debug_block.moved_from = from;
	debug_block.moved_to = to;
}

void fast_mode_end_change(void)
{
	bool has_changed = debug_block.changes != state.changes_before;
	/* If the user has stopped the program during the change, the filters are out of date. */
	bool wants_all = debug_block.mode == PLUGIN_EAGER || debug_block.ask;

	if (has_changed && (state.is_due || wants_all) && !state.went_unanswered)
		stop_for_plugin();
}

/* A debugger that follows the child starts afresh there. */
static void ask_again(void)
{
	debug_block.ask = true;
}

__attribute__((constructor)) static void ask_again_after_forks(void)
{
	pthread_atfork(NULL, NULL, ask_again);
}
