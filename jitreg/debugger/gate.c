#include "jitreg/debugger/gate.h"

#include "dwarfgen/image/draft.h"
#include "jitreg/base/host.h"
#include "jitreg/debugger/debug-block.h"
#include "jitreg/debugger/hook.h"
#include "jitreg/debugger/protocol.h"
#include "jitreg/debugger/step-guard.h"
#include "jitreg/store/map.h"

/* Room for the longest instruction, which a debugger may try to read. */
enum { PROBE_SIZE = 16 };

static struct group *gate;

/* A parked group, since its stand-in is the buffer that the probe needs. */
static struct group *create_gate(void)
{
	static const struct jitreg_code code = {
		.start = &code, .size = PROBE_SIZE, .name = STEP_PROBE_NAME};
	static struct draft draft;
	static struct problem problem;
	struct group *group = NULL;
	size_t count;

	draft_init(&draft, HOST_ARCHITECTURE);
	if (!draft_add(&draft, &code, &problem))
		group = group_create(draft_finish(&draft, &count), 1, GROUP_PARKED, NULL);
	draft_deinit(&draft);
	return group;
}

/* lldb may read our descriptor even though another JIT's has won. */
static void replace_own_first_entry(struct debugger_entry *old, struct debugger_entry *new)
{
	if (&jitreg_own_descriptor)
		__atomic_compare_exchange_n(&jitreg_own_descriptor.first_entry, &old, new, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

bool gate_open(void)
{
	struct debugger_entry *head = &map_head()->entry;
	struct debugger_entry *tail = &map_tail()->entry;

	gate = create_gate();
	if (!gate)
		return false;
	step_guard_set_probe(group_stand_in(gate));
	gate->entry.next = head;
	head->previous = debug_block.gate = &gate->entry;
	debug_block.tail = tail;
	__atomic_store_n(&debug_block.head, head, __ATOMIC_RELEASE);
	tail->next = winning_symbols.descriptor->first_entry;
	if (tail->next)
		tail->next->previous = tail;
	__atomic_store_n(&winning_symbols.descriptor->first_entry, &gate->entry, __ATOMIC_RELEASE);
	replace_own_first_entry(NULL, &gate->entry);
	return true;
}

void gate_unlink(void)
{
	struct debugger_entry *before = gate->entry.previous;
	struct debugger_entry *after = debug_block.tail->next;

	if (after)
		after->previous = before;
	__atomic_store_n(before ? &before->next : &winning_symbols.descriptor->first_entry, after,
			 __ATOMIC_RELEASE);
	replace_own_first_entry(&gate->entry, NULL);
}

void gate_close(void)
{
	debug_block.gate = debug_block.head = debug_block.tail = NULL;
	step_guard_set_probe(NULL);
	group_destroy(gate);
	gate = NULL;
}

void gate_repair(void)
{
	if (!gate)
		return;
	gate->entry.next = debug_block.objects ?: debug_block.head;
	memset(group_stand_in(gate), 0, HOST_BREAKPOINT_SIZE);
}

/* A plugin that opens the gate again takes its link from the block, so that comes first. */
static void set_first_object(struct debugger_entry *entry)
{
	__atomic_store_n(&debug_block.objects, entry == debug_block.head ? NULL : entry,
			 __ATOMIC_RELEASE);
	__atomic_store_n(&gate->entry.next, entry, __ATOMIC_RELEASE);
}

void gate_link_object(struct debugger_entry *entry)
{
	entry->previous = &gate->entry;
	entry->next = debug_block.objects ?: debug_block.head;
	set_first_object(entry);
	entry->next->previous = entry;
}

void gate_unlink_object(struct debugger_entry *entry)
{
	if (entry == debug_block.objects)
		set_first_object(entry->next);
	else
		__atomic_store_n(&entry->previous->next, entry->next, __ATOMIC_RELEASE);
	entry->next->previous = entry->previous;
	__atomic_store_n(&debug_block.object_removals, debug_block.object_removals + 1,
			 __ATOMIC_RELEASE);
}
