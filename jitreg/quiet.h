/* The library's side of fast mode, in which a plugin loads the images and nothing is announced.
 *
 * Each image has one loader. What the debugger loaded itself is still withdrawn through the
 * protocol, and where it has a breakpoint there, its replacement is announced too. The mode hangs
 * on the plugin's own breakpoint, so a detach ends it. The registry's lock guards all of this. */
#ifndef JITREG_QUIET_H
#define JITREG_QUIET_H

#include "dwarfgen/function.h"
#include "jitreg/debug-block.h"

/* Where the plugin has its breakpoint. Exported as jitreg_debug_notify. */
__attribute__((visibility("hidden"))) void quiet_notify(void);

/* Call at the start of a change, if that breakpoint is there. The rest is for when it says true. */
bool quiet_begin_change(void);

/* Whether code is to be grouped as for a debugger that listens. */
bool quiet_is_listening(void);
void quiet_will_place(const struct function *functions, size_t count);
bool quiet_may_have_loaded(const struct debugger_entry *entry);

/* Both return whether the debugger has to be told. */
bool quiet_announce(const struct debugger_entry *entry);
bool quiet_withdraw(const struct debugger_entry *entry);

/* Stops for the plugin, if it wished to hear of the change. */
void quiet_end_change(void);

#endif
