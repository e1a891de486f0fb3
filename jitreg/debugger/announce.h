/* The GDB JIT interface, which lldb shares: a list of images, and a hook that debuggers break on.
 *
 * Another JIT in the process may own the list and the hook, under a lock of its own. So two
 * permanent entries are linked in once, and only the stretch between them is ever edited.
 * The registry's lock guards all of this. */
#ifndef JITREG_DEBUGGER_ANNOUNCE_H
#define JITREG_DEBUGGER_ANNOUNCE_H

#include "dwarfgen/image/function.h"
#include "jitreg/debugger/debug-block.h"

/* Opens the address map, and links its two ends into the debuggers' list. False if out of memory.
 */
bool debugger_open(void);
void debugger_close(void);

/* Call at the start of each change. */
void debugger_begin_change(void);

/* Whether a debugger seemed to have its breakpoint on the hook then. Emulators hide theirs, so
 * this may choose how code is grouped, but never whether a change is announced. */
bool debugger_is_listening(void);

/* Call before new or moved code is placed. In fast mode it decides debugger_is_listening(). */
void debugger_will_place(const struct function *functions, size_t count);

/* Call at the end of each change, before anything that was withdrawn is freed. */
void debugger_end_change(void);

#endif
