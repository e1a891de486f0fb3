#include "jitreg/debugger/announce.h"

#include "dwarfgen/base/basics.h"
#include "jitreg/debugger/fast-mode.h"
#include "jitreg/debugger/protocol.h"
#include "jitreg/store/map.h"

static struct {
	bool listening, fast, last_was_withdrawal;
	bool listening_at_own_hook; /* And not at the one that won. lldb picks one of the two. */
} state;

static bool has_breakpoint(void (*function)(void))
{
#if defined(__x86_64__)
	enum { INT3 = 0xcc };

	return *(const volatile uint8_t *)function == INT3;
#else
	const uint32_t brk = 0xd4200000;
	const uint32_t brk_mask = 0xffe0001f;

	return (*(const volatile uint32_t *)function & brk_mask) == brk;
#endif
}

static void call_hook(enum jit_action action, struct debugger_entry *entry)
{
	bool own = UNLIKELY(state.listening_at_own_hook);
	struct jit_descriptor *descriptor = own ? &jitreg_own_descriptor : &__jit_debug_descriptor;

	descriptor->relevant_entry = entry;
	descriptor->action = action;
	(own ? jitreg_own_hook : __jit_debug_register_code)();
	state.last_was_withdrawal = action == JIT_UNREGISTER_FN;
}

void debugger_begin_change(void)
{
	state.listening = has_breakpoint(__jit_debug_register_code);
	state.listening_at_own_hook =
		!state.listening && jitreg_own_hook && has_breakpoint(jitreg_own_hook);
	state.listening |= state.listening_at_own_hook;
	state.fast = UNLIKELY(has_breakpoint(fast_mode_notify)) && fast_mode_begin_change();
}

bool debugger_is_listening(void)
{
	return UNLIKELY(state.fast) ? fast_mode_is_listening() : state.listening;
}

void debugger_will_place(const struct function *functions, size_t count)
{
	if (UNLIKELY(state.fast))
		fast_mode_will_place(functions, count);
}

static bool may_have_loaded(const struct debugger_entry *entry)
{
	return UNLIKELY(state.fast) && fast_mode_may_have_loaded(entry);
}

/* One that attaches during a change has already read the entry from the list. Told again, it would
 * load a second copy, which no withdrawal would remove. */
static bool has_just_attached(void)
{
	return !state.listening && UNLIKELY(has_breakpoint(__jit_debug_register_code));
}

static void announce(struct debugger_entry *entry)
{
	if (!has_just_attached()) {
		call_hook(JIT_REGISTER_FN, entry);
		if (!has_just_attached())
			return;
		call_hook(JIT_UNREGISTER_FN, entry);
	}
	call_hook(JIT_UNREGISTER_FN, entry);
	call_hook(JIT_REGISTER_FN, entry);
}

static void announce_image(struct debugger_entry *entry)
{
	entry->stamp = ++debug_block.changes;
	entry->unannounced = UNLIKELY(state.fast) && !fast_mode_announce(entry);
	if (!entry->unannounced)
		announce(entry);
}

static void withdraw_image(struct debugger_entry *entry)
{
	debug_block.changes++;
	if (LIKELY(!state.fast) || fast_mode_withdraw(entry))
		call_hook(JIT_UNREGISTER_FN, entry);
}

/* gdb takes breakpoints out of withdrawn code only at the next announcement, and then writes the
 * saved bytes into whatever is there. So that has to come before the memory is used again. */
void debugger_end_change(void)
{
	if (UNLIKELY(state.fast))
		fast_mode_end_change();
	if (!state.last_was_withdrawal)
		return;
	call_hook(JIT_UNREGISTER_FN, debug_block.head);
	announce(debug_block.head);
}

/* lldb may read our descriptor even though another JIT's has won. */
static void replace_own_first_entry(struct debugger_entry *old, struct debugger_entry *new)
{
	if (&jitreg_own_descriptor)
		__atomic_compare_exchange_n(&jitreg_own_descriptor.first_entry, &old, new, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

bool debugger_open(void)
{
	if (!map_open(&(struct store_observer){announce_image, withdraw_image, may_have_loaded}))
		return false;

	struct debugger_entry *head = &map_head()->entry;
	struct debugger_entry *tail = &map_tail()->entry;

	debug_block.tail = tail;
	__atomic_store_n(&debug_block.head, head, __ATOMIC_RELEASE);
	tail->next = __jit_debug_descriptor.first_entry;
	if (tail->next)
		tail->next->previous = tail;
	__atomic_store_n(&__jit_debug_descriptor.first_entry, head, __ATOMIC_RELEASE);
	replace_own_first_entry(NULL, head);
	announce(tail);
	announce(head);
	return true;
}

void debugger_close(void)
{
	struct debugger_entry *before = debug_block.head->previous;
	struct debugger_entry *after = debug_block.tail->next;

	if (after)
		after->previous = before;
	__atomic_store_n(before ? &before->next : &__jit_debug_descriptor.first_entry, after,
			 __ATOMIC_RELEASE);
	replace_own_first_entry(debug_block.head, NULL);
	call_hook(JIT_UNREGISTER_FN, debug_block.head);
	call_hook(JIT_UNREGISTER_FN, debug_block.tail);
	debug_block.head = debug_block.tail = NULL;
	__jit_debug_descriptor.action = JIT_NOACTION;
	__jit_debug_descriptor.relevant_entry = NULL;
	state.last_was_withdrawal = false;
	map_close();
}
