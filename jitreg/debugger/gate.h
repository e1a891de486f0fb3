/* Links our stretch into the debuggers' list: the gate, the finished objects, and then the
 * address map from head to tail.
 *
 * The library never follows the gate's own link, so a plugin may turn it to the tail for a moment,
 * to keep the debugger from loading our images. The gate's image holds the step guard's probe.
 * The registry's lock guards all of this. */
#ifndef JITREG_DEBUGGER_GATE_H
#define JITREG_DEBUGGER_GATE_H

#include "dwarfgen/formats/debug-block.h"

#include <stdbool.h>

/* For an open map. False if out of memory. */
bool gate_open(void);

/* Debuggers are to be told between these two. */
void gate_unlink(void);
void gate_close(void);

/* Undoes what a debugger that has died may have left there. */
void gate_repair(void);

void gate_link_object(struct debugger_entry *entry);
void gate_unlink_object(struct debugger_entry *entry);

#endif
