#include "jitreg/debugger/fast-mode.h"

#include "jitreg/debugger/breakpoint-filter.h"
#include "jitreg/store/map.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* After each stop, this many functions get images of their own. A step that adds little code then
 * leaves all loaded images as they are. */
enum { OWN_IMAGES = 32 };

/* What is at the address of a WISH_ADDRESS. */
enum { HAS_CODE = 1, IS_PARKED = 2, IS_ANNOUNCED = 4 };

enum tracer { TRACER_IS_THE_PLUGIN, TRACER_IS_GONE, TRACER_IS_ANOTHER };

static struct {
	enum tracer tracer;
	struct timespec tracer_checked;
	uint64_t changes_at_stop;
	unsigned own_images_left;
	bool has_addresses; /* Among the wishes. */
	bool listening, announcing;
} state;

static enum tracer read_tracer(void)
{
	static const char label[] = "\nTracerPid:";
	char status[512] = "";
	int saved_errno = errno;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	bool was_read = file >= 0 && read(file, status, sizeof status - 1) > 0;
	const char *line = was_read ? strstr(status, label) : NULL;
	unsigned long pid = line ? strtoul(line + strlen(label), NULL, 10) : debug_block.tracer;

	if (file >= 0)
		close(file);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	if (pid == debug_block.tracer)
		return TRACER_IS_THE_PLUGIN;
	return pid ? TRACER_IS_ANOTHER : TRACER_IS_GONE;
}

/* A debugger that is killed leaves its breakpoints behind. Looking once in each tick of the coarse
 * clock is enough to notice the next one, as no attach is quicker than that. */
static void check_tracer(bool is_about_to_stop)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if (!debug_block.tracer)
		state.tracer = TRACER_IS_THE_PLUGIN;
	else if ((is_about_to_stop && state.tracer == TRACER_IS_THE_PLUGIN) ||
		 now.tv_nsec != state.tracer_checked.tv_nsec ||
		 now.tv_sec != state.tracer_checked.tv_sec)
		state.tracer = read_tracer();
	state.tracer_checked = now;
}

static struct wish *wishes_end(void)
{
	return debug_block.wishes + min_u64(debug_block.wish_count, WISH_LIMIT);
}

static uint32_t state_at(uint64_t address)
{
	struct span span;
	const struct group *group = map_find(address, &span);

	if (!group)
		return 0;
	return HAS_CODE | (group->parked ? IS_PARKED : 0) |
	       (group->entry.unannounced ? 0 : IS_ANNOUNCED);
}

static void stop_for_plugin(void)
{
	debug_block.notify();
	debug_block.due_start = debug_block.due_end = 0;
	state.changes_at_stop = debug_block.changes;
	state.has_addresses = false;
	for (struct wish *wish = debug_block.wishes; wish < wishes_end(); wish++) {
		wish->state = wish->kind == WISH_ADDRESS ? state_at(wish->address) : 0;
		state.has_addresses |= wish->state;
	}
}

static void make_due(uint64_t start, uint64_t end)
{
	debug_block.due_start = debug_block.due_end ? min_u64(debug_block.due_start, start) : start;
	debug_block.due_end = max_u64(debug_block.due_end, end);
}

bool fast_mode_begin_change(void)
{
	debug_block.due_start = debug_block.due_end = 0;
	check_tracer(debug_block.ask);
	if (state.tracer == TRACER_IS_ANOTHER)
		return false;
	if (debug_block.ask && state.tracer == TRACER_IS_THE_PLUGIN) {
		stop_for_plugin();
		state.own_images_left = OWN_IMAGES;
	}
	/* lldb runs no callback while it evaluates an expression. */
	state.announcing = debug_block.ask && state.tracer == TRACER_IS_THE_PLUGIN;
	state.listening = debug_block.eager || state.announcing || state.has_addresses;
	return true;
}

bool fast_mode_is_listening(void)
{
	return state.listening;
}

bool fast_mode_may_have_loaded(const struct debugger_entry *entry)
{
	return entry->stamp <= state.changes_at_stop;
}

static bool has_debuggers_breakpoint(const struct group *group)
{
	for (const struct wish *wish = debug_block.wishes; wish < wishes_end(); wish++)
		if (wish->state & IS_ANNOUNCED && wish->address >= group->start &&
		    wish->address < group->end)
			return true;
	return false;
}

/* Each append to such a group would be announced. */
static bool is_beside_debuggers_breakpoint(const struct function *function)
{
	const struct group *after = map_group_after(function->start);

	return has_debuggers_breakpoint(after) || has_debuggers_breakpoint(group_previous(after));
}

static bool is_wished_for(const struct function *function)
{
	bool matches = false;

	for (struct wish *wish = debug_block.wishes; wish < wishes_end(); wish++)
		matches |= wish_matches(wish, function);
	return matches;
}

void fast_mode_will_place(const struct function *functions, size_t count)
{
	state.listening = debug_block.eager || state.announcing || state.own_images_left ||
			  (state.has_addresses && is_beside_debuggers_breakpoint(functions));
	if (state.own_images_left)
		state.own_images_left--;
	for (const struct function *function = functions; function < functions + count;
	     function++) {
		if (!is_wished_for(function))
			continue;
		state.listening = true;
		/* gdb disables a breakpoint whose name it loses for one moment. */
		state.announcing |= state_at(function->encoded_start) & IS_ANNOUNCED;
		make_due(function->start, function_end(function));
	}
}

bool fast_mode_announce(const struct debugger_entry *entry)
{
	const struct group *group = (const struct group *)entry;
	bool announces =
		state.announcing || (state.has_addresses && has_debuggers_breakpoint(group));

	if (debug_block.eager || announces)
		make_due(group->start, group->end);
	return announces && state.tracer == TRACER_IS_THE_PLUGIN;
}

bool fast_mode_withdraw(const struct debugger_entry *entry)
{
	const struct group *group = (const struct group *)entry;

	if (debug_block.eager)
		make_due(group->start, group->end);
	return !entry->unannounced && state.tracer == TRACER_IS_THE_PLUGIN;
}

void fast_mode_end_change(void)
{
	for (struct wish *wish = debug_block.wishes; state.has_addresses && wish < wishes_end();
	     wish++)
		if (wish->state && wish->state != state_at(wish->address))
			make_due(wish->address, wish->address + 1);
	if (!debug_block.due_end || !map_is_open())
		return;
	check_tracer(true);
	debug_block.due_near = &map_group_after(debug_block.due_start)->entry;
	if (state.tracer == TRACER_IS_THE_PLUGIN)
		stop_for_plugin();
}

/* A debugger that follows the child reads its whole list. */
static void ask_again(void)
{
	debug_block.ask = true;
}

__attribute__((constructor)) static void ask_again_after_forks(void)
{
	pthread_atfork(NULL, NULL, ask_again);
}
