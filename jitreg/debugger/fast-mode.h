/* The library's side of fast mode, in which a plugin loads all images and nothing is announced.
 *
 * The mode hangs on the plugin's own breakpoint, so a detach ends it. Code is grouped as if nobody
 * listened. The registry's lock guards all of this. */
#ifndef JITREG_DEBUGGER_FAST_MODE_H
#define JITREG_DEBUGGER_FAST_MODE_H

#include "dwarfgen/image/function.h"
#include "jitreg/debugger/debug-block.h"

/* Call at the start of a change, if fast_mode_notify() has a breakpoint. The rest is for when it
 * says true. */
bool fast_mode_begin_change(void);

/* For new code, and for code that arrives by a move. */
void fast_mode_will_add(const struct function *function);

/* For code that is about to be removed, replaced, moved or parked. Returns whether the debugger may
 * have breakpoints in it. */
bool fast_mode_will_drop(uint64_t start, uint64_t end);

/* For a function that lives on. from and to are the same if it is parked, or ceases to be. */
void fast_mode_will_move(uint64_t from, uint64_t to);

/* Stops for the plugin, if it wants to hear of the change. */
void fast_mode_end_change(void);

#endif
