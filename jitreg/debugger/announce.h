/* Tells whichever debugger there is of changes: a plain one through the GDB JIT interface, which
 * lldb shares, and a plugin through fast mode.
 *
 * The interface is a list of images, and a hook that debuggers break on. Another JIT in the process
 * may own both, under a lock of its own. So permanent entries are linked in once, and only the
 * stretch between them is ever edited. The registry's lock guards all of this. */
#ifndef JITREG_DEBUGGER_ANNOUNCE_H
#define JITREG_DEBUGGER_ANNOUNCE_H

#include "dwarfgen/image/function.h"
#include "jitreg/debugger/debug-block.h"

/* Opens the address map, and links it into the debuggers' list. False if out of memory. */
bool debugger_open(void);
void debugger_close(void);

/* Whether any debugger has a breakpoint on one of the hooks. This alone needs no lock. */
bool debugger_may_be_present(void);

/* Call at the start of each change. */
void debugger_begin_change(void);

/* Who seemed to be there then. Emulators hide their breakpoints, so this may choose how code is
 * grouped, but a change is announced unless a plugin has taken over. */
enum listener { NO_LISTENER, PLAIN_DEBUGGER, PLUGIN };
extern enum listener listener __attribute__((visibility("hidden")));

static inline bool debugger_is_present(void)
{
	return UNLIKELY(listener != NO_LISTENER);
}

/* Whether one loads each image as it is announced. */
static inline bool debugger_is_listening(void)
{
	return UNLIKELY(listener == PLAIN_DEBUGGER);
}

/* If one is present, call these before the store changes. They may give functions new groups. */
void debugger_will_add(const struct function *functions, size_t count);
void debugger_will_remove(uint64_t start, uint64_t end);
void debugger_will_move(const struct function *function); /* With its new start. */

/* Parks the registered function from start to end, if a debugger may have breakpoints in it, and
 * undoes that. False if out of memory. */
bool debugger_lift_breakpoints(uint64_t start, uint64_t end);
bool debugger_restore_breakpoints(uint64_t start, uint64_t end);

/* Takes an announced image from a debugger that listens, and gives it back unchanged. */
void debugger_hide_image(struct debugger_entry *entry);
void debugger_show_image(struct debugger_entry *entry);

/* For a finished object, after it has been linked or unlinked. */
void debugger_announce_object(struct debugger_entry *entry);
void debugger_withdraw_object(struct debugger_entry *entry);

/* Call at the end of each change, before anything that was withdrawn is freed. */
void debugger_end_change(void);

#endif
