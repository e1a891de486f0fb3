#include "jitreg/debugger/announce.h"

#include "jitreg/debugger/fast-mode.h"
#include "jitreg/debugger/gate.h"
#include "jitreg/debugger/hook.h"
#include "jitreg/debugger/merge.h"
#include "jitreg/debugger/overwritten-code.h"
#include "jitreg/debugger/procfs.h"
#include "jitreg/debugger/protocol.h"
#include "jitreg/debugger/step-guard.h"
#include "jitreg/debugger/tick.h"
#include "jitreg/debugger/trap-guard.h"
#include "jitreg/store/map.h"
#include "jitreg/store/placement.h"

enum listener listener;

static struct {
	bool has_breakpoint; /* On a hook, at the start of the change, */
	bool is_at_own_hook; /* and not on the one that won. lldb picks one of the two. */
	bool is_abandoned;   /* The breakpoint is that of a debugger that has died. */
	bool last_was_withdrawal;
	uint64_t last_tick;
} state;

volatile struct jit_symbols winning_symbols = {&__jit_debug_descriptor, __jit_debug_register_code};

static void call_hook(enum jit_action action, struct debugger_entry *entry)
{
	bool own = UNLIKELY(state.is_at_own_hook) && jitreg_own_hook;
	struct jit_descriptor *descriptor =
		own ? &jitreg_own_descriptor : winning_symbols.descriptor;
	void (*hook)(void) = own ? jitreg_own_hook : winning_symbols.hook;

	descriptor->relevant_entry = entry;
	descriptor->action = action;
	if (LIKELY(!hook_has_breakpoint(hook)))
		hook();
	else if (!state.is_abandoned)
		state.is_abandoned = !trap_guard_call(hook);
	state.last_was_withdrawal = action == JIT_UNREGISTER_FN;
}

/* One that attaches during a change has already read the entry from the list. Told again, it would
 * load a second copy, which no withdrawal would remove. */
static bool has_just_attached(void)
{
	return !state.has_breakpoint && UNLIKELY(hook_has_breakpoint(winning_symbols.hook));
}

/* Its plugin has then kept it from reading the list. */
static bool has_just_attached_with_plugin(void)
{
	return has_just_attached() && hook_has_breakpoint(fast_mode_notify) &&
	       debug_block.mode != PLUGIN_PLAIN;
}

static void listen_to_plain_debugger(void)
{
	listener = PLAIN_DEBUGGER;
	observer.needs_own_image = function_is_in_use;
}

/* Its user may start a step before the change is over. */
static bool notice_plain_attach(void)
{
	if (LIKELY(!has_just_attached()) || has_just_attached_with_plugin())
		return false;
	listen_to_plain_debugger();
	return true;
}

static bool finds_new_debugger(void)
{
	if (!notice_plain_attach())
		return false;
	state.has_breakpoint = true; /* It knows every image that is in the list. */
	return true;
}

static void announce(struct debugger_entry *entry)
{
	if (!has_just_attached()) {
		call_hook(JIT_REGISTER_FN, entry);
		if (!has_just_attached())
			return;
		call_hook(JIT_UNREGISTER_FN, entry);
	}
	if (has_just_attached_with_plugin())
		return;
	call_hook(JIT_UNREGISTER_FN, entry);
	call_hook(JIT_REGISTER_FN, entry);
}

static void announce_image(struct debugger_entry *entry)
{
	entry->stamp = ++debug_block.changes;
	entry->unannounced = UNLIKELY(listener == PLUGIN) || has_just_attached_with_plugin();
	if (!entry->unannounced)
		announce(entry);
}

static void withdraw_from_listener(struct group *group)
{
	step_guard_will_withdraw(group);

	double started = merge_read_clock();

	call_hook(JIT_UNREGISTER_FN, &group->entry);
	merge_note_stop(STOP_WITHDRAWAL, started);
	step_guard_withdrew(group);
}

static void withdraw_image(struct debugger_entry *entry)
{
	debug_block.changes++;
	if (debugger_is_listening() || notice_plain_attach())
		withdraw_from_listener((struct group *)entry);
	else if (LIKELY(listener != PLUGIN) && !has_just_attached_with_plugin())
		call_hook(JIT_UNREGISTER_FN, entry);
}

static void announce_group(struct debugger_entry *entry)
{
	if (notice_plain_attach())
		withdraw_from_listener((struct group *)entry);

	double started = debugger_is_listening() ? merge_read_clock() : 0;
	bool is_merged = ((struct group *)entry)->live_count > 1;

	announce_image(entry);
	if (debugger_is_listening())
		merge_note_stop(is_merged ? STOP_MERGED_IMAGE : STOP_NEW_IMAGE, started);
}

void debugger_hide_image(struct debugger_entry *entry)
{
	call_hook(JIT_UNREGISTER_FN, entry);
}

void debugger_show_image(struct debugger_entry *entry)
{
	call_hook(JIT_REGISTER_FN, entry);
}

void debugger_announce_object(struct debugger_entry *entry)
{
	announce_image(entry);
}

void debugger_withdraw_object(struct debugger_entry *entry)
{
	debug_block.changes++;
	if (listener != PLUGIN && !has_just_attached_with_plugin())
		call_hook(JIT_UNREGISTER_FN, entry);
}

/* For a plugin that has come after the debugger loaded images, and has now loaded its own. */
static void hand_over(void)
{
	debug_block.takes_over = false;
	for (struct debugger_entry *entry = debug_block.objects ?: debug_block.head;
	     entry != debug_block.tail; entry = entry->next) {
		if (entry == debug_block.head)
			continue;
		if (!entry->unannounced)
			call_hook(JIT_UNREGISTER_FN, entry);
		entry->unannounced = true;
	}
}

/* gdb takes breakpoints out of withdrawn code only at the next announcement, and then writes the
 * saved bytes into whatever is there. So that has to come before the memory is used again. */
static void settle_breakpoints(void)
{
	if (!state.last_was_withdrawal || has_just_attached_with_plugin())
		return;
	call_hook(JIT_UNREGISTER_FN, debug_block.head);
	announce(debug_block.head);
}

/* Only the hook itself can tell whether a new debugger has taken the place of a dead one. */
static bool is_debugger_alive(void)
{
	if (state.is_abandoned && is_new_tick(&state.last_tick)) {
		gate_repair();
		state.is_abandoned = false;
		call_hook(JIT_NOACTION, NULL);
	}
	return !state.is_abandoned;
}

static bool own_hook_has_breakpoint(void)
{
	return jitreg_own_hook && hook_has_breakpoint(jitreg_own_hook);
}

bool debugger_may_be_present(void)
{
	return UNLIKELY(hook_has_breakpoint(winning_symbols.hook) || own_hook_has_breakpoint() ||
			hook_has_breakpoint(fast_mode_notify));
}

OUT_OF_LINE static void find_listener(void)
{
	bool is_at_winner = hook_has_breakpoint(winning_symbols.hook);

	state.is_at_own_hook = !is_at_winner && own_hook_has_breakpoint();
	state.has_breakpoint = is_at_winner || state.is_at_own_hook;
	if (hook_has_breakpoint(fast_mode_notify) && fast_mode_begin_change()) {
		listener = PLUGIN;
		if (debug_block.takes_over && map_is_open())
			hand_over();
	} else if (state.has_breakpoint && is_debugger_alive()) {
		listen_to_plain_debugger();
	}
}

void debugger_begin_change(void)
{
	state.has_breakpoint = state.is_at_own_hook = false;
	if (debugger_may_be_present())
		find_listener();
}

OUT_OF_LINE static void end_change_for_listener(void)
{
	if (listener == PLUGIN) {
		fast_mode_end_change();
		if (debug_block.takes_over && map_is_open())
			hand_over();
	}
	settle_breakpoints();
	step_guard_end_change();
	procfs_close();
	listener = NO_LISTENER;
	observer.needs_own_image = NULL;
}

void debugger_end_change(void)
{
	if (debugger_is_present())
		end_change_for_listener();
	else
		settle_breakpoints();
}

void debugger_will_add(const struct function *functions, size_t count)
{
	for (const struct function *function = functions; function < functions + count;
	     function++) {
		if (listener == PLUGIN) {
			fast_mode_will_drop(function->start, function_end(function));
			fast_mode_will_add(function);
		} else {
			protect_overwritten_code(function->start, function_end(function));
		}
	}
	if (debugger_is_listening()) {
		step_guard_look_for_lost_steps();
		merge_will_place(functions->start);
	}
}

void debugger_will_remove(uint64_t start, uint64_t end)
{
	if (listener == PLUGIN)
		fast_mode_will_drop(start, end);
	else
		step_guard_will_drop(start, end);
}

void debugger_will_move(const struct function *function)
{
	debugger_will_remove(function->encoded_start, function->encoded_start + function->size);
	if (listener == PLUGIN)
		fast_mode_will_move(function->encoded_start, function->start);
	debugger_will_add(function, 1);
}

bool debugger_lift_breakpoints(uint64_t start, uint64_t end)
{
	/* Only a debugger whose breakpoints show in memory has any to lift. */
	if (listener == NO_LISTENER || (listener == PLUGIN && !fast_mode_will_drop(start, end)))
		return true;
	fast_mode_will_move(start, start);
	return park_function(start);
}

bool debugger_restore_breakpoints(uint64_t start, uint64_t end)
{
	if (listener == PLUGIN) {
		fast_mode_will_drop(start, end);
		fast_mode_will_move(start, start);
	}
	return unpark_function(start);
}

bool debugger_open(void)
{
	if (!map_open(&(struct store_observer){.announce = announce_group,
					       .withdraw = withdraw_image,
					       .finds_new_debugger = finds_new_debugger,
					       .needs_own_image = observer.needs_own_image}))
		return false;
	if (!gate_open()) {
		map_close();
		return false;
	}
	announce(debug_block.tail);
	announce(debug_block.gate);
	announce(debug_block.head);
	return true;
}

void debugger_close(void)
{
	struct debugger_entry *const entries[] = {debug_block.gate, debug_block.head,
						  debug_block.tail};

	gate_unlink();
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		call_hook(JIT_UNREGISTER_FN, entries[i]);
	winning_symbols.descriptor->action = JIT_NOACTION;
	winning_symbols.descriptor->relevant_entry = NULL;
	state.last_was_withdrawal = false;
	gate_close();
	map_close();
}
