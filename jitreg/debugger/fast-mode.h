/* The library's side of fast mode, in which a plugin loads the images and nothing is announced.
 *
 * Each image has one loader. What the debugger loaded itself is still withdrawn through the
 * protocol, and where it has a breakpoint there, its replacement is announced too. The mode hangs
 * on the plugin's own breakpoint, so a detach ends it. The registry's lock guards all of this. */
#ifndef JITREG_DEBUGGER_FAST_MODE_H
#define JITREG_DEBUGGER_FAST_MODE_H

#include "dwarfgen/image/function.h"
#include "jitreg/debugger/debug-block.h"

/* Call at the start of a change, if fast_mode_notify() has a breakpoint. The rest is for when it
 * says true. */
bool fast_mode_begin_change(void);

/* Whether code is to be grouped as for a debugger that listens. */
bool fast_mode_is_listening(void);
void fast_mode_will_place(const struct function *functions, size_t count);
bool fast_mode_may_have_loaded(const struct debugger_entry *entry);

/* Both return whether the debugger has to be told. */
bool fast_mode_announce(const struct debugger_entry *entry);
bool fast_mode_withdraw(const struct debugger_entry *entry);

/* Stops for the plugin, if it wished to hear of the change. */
void fast_mode_end_change(void);

#endif
