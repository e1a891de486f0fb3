/* The GDB JIT interface, which lldb shares: a list of images, and a hook that debuggers break on.
 *
 * Another JIT in the process may own the list and the hook, under a lock of its own. So two
 * permanent entries are linked in once, and only the stretch between them is ever edited.
 * The registry's lock guards all of this. */
#ifndef JITREG_DEBUGGER_H
#define JITREG_DEBUGGER_H

#include "dwarfgen/function.h"
#include "jitreg/debug-block.h"

/* head and tail have empty images, and are linked to each other. */
void debugger_link(struct debugger_entry *head, struct debugger_entry *tail);
void debugger_unlink(void);

/* Call at the start of each change. */
void debugger_begin_change(void);

/* Whether a debugger seemed to have its breakpoint on the hook then. Emulators hide theirs, so
 * this may choose how code is grouped, but never whether a change is announced. */
bool debugger_is_listening(void);

/* Call before new or moved code is placed. In fast mode it decides debugger_is_listening(). */
void debugger_will_place(const struct function *functions, size_t count);

/* Whether a plugin may have the image loaded, so that new code had better not join it. */
bool debugger_may_have_loaded(const struct debugger_entry *entry);

/* An image must not change or be freed between its announcement and its withdrawal. */
void debugger_announce(struct debugger_entry *entry);
void debugger_withdraw(struct debugger_entry *entry);

/* Call at the end of each change, before anything that was withdrawn is freed. */
void debugger_end_change(void);

#endif
