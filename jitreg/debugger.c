#include "jitreg/debugger.h"

#include "dwarfgen/basics.h"

enum action { JIT_NOACTION, JIT_REGISTER_FN, JIT_UNREGISTER_FN };

struct jit_descriptor {
	uint32_t version, action;
	struct debugger_entry *relevant_entry, *first_entry;
};

/* Weak, so that another JIT's definitions win and both use one list. Exported, since debuggers
 * cannot find hidden ones in a stripped file. */
#define SHARED_WITH_OTHER_JITS __attribute__((weak, used, visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier): the protocol fixes these names. */
SHARED_WITH_OTHER_JITS struct jit_descriptor __jit_debug_descriptor = {.version = 1};

void __jit_debug_register_code(void);
SHARED_WITH_OTHER_JITS __attribute__((noinline)) void __jit_debug_register_code(void)
{
	/* The operand makes the body unique, or a linker would fold it with other empty ones. */
	__asm__ volatile("" : : "r"(&__jit_debug_descriptor) : "memory");
}
/* NOLINTEND(bugprone-reserved-identifier) */

static struct {
	struct debugger_entry *head, *tail;
	bool listening, last_was_withdrawal;
} state;

static bool hook_has_breakpoint(void)
{
#if defined(__x86_64__)
	enum { INT3 = 0xcc };

	return *(const volatile uint8_t *)__jit_debug_register_code == INT3;
#else
	const uint32_t brk = 0xd4200000;
	const uint32_t brk_mask = 0xffe0001f;

	return (*(const volatile uint32_t *)__jit_debug_register_code & brk_mask) == brk;
#endif
}

static void call_hook(enum action action, struct debugger_entry *entry)
{
	__jit_debug_descriptor.relevant_entry = entry;
	__jit_debug_descriptor.action = action;
	__jit_debug_register_code();
	state.last_was_withdrawal = action == JIT_UNREGISTER_FN;
}

void debugger_begin_change(void)
{
	state.listening = hook_has_breakpoint();
}

bool debugger_is_listening(void)
{
	return state.listening;
}

/* One that attaches during a change has already read the entry from the list. Told again, it would
 * load a second copy, which no withdrawal would remove. */
static bool has_just_attached(void)
{
	return !state.listening && UNLIKELY(hook_has_breakpoint());
}

void debugger_announce(struct debugger_entry *entry)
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

void debugger_withdraw(struct debugger_entry *entry)
{
	call_hook(JIT_UNREGISTER_FN, entry);
}

/* gdb takes breakpoints out of withdrawn code only at the next announcement, and then writes the
 * saved bytes into whatever is there. So that has to come before the memory is used again. */
void debugger_end_change(void)
{
	if (!state.last_was_withdrawal)
		return;
	debugger_withdraw(state.head);
	debugger_announce(state.head);
}

void debugger_link(struct debugger_entry *head, struct debugger_entry *tail)
{
	state.head = head;
	state.tail = tail;
	tail->next = __jit_debug_descriptor.first_entry;
	if (tail->next)
		tail->next->previous = tail;
	__atomic_store_n(&__jit_debug_descriptor.first_entry, head, __ATOMIC_RELEASE);
	debugger_announce(tail);
	debugger_announce(head);
}

void debugger_unlink(void)
{
	struct debugger_entry *before = state.head->previous;
	struct debugger_entry *after = state.tail->next;

	if (after)
		after->previous = before;
	__atomic_store_n(before ? &before->next : &__jit_debug_descriptor.first_entry, after,
			 __ATOMIC_RELEASE);
	debugger_withdraw(state.head);
	debugger_withdraw(state.tail);
	__jit_debug_descriptor.action = JIT_NOACTION;
	__jit_debug_descriptor.relevant_entry = NULL;
	state.last_was_withdrawal = false;
}
