/* This copy of the library's debug block, and the two functions that plugins break on. */
#ifndef JITREG_DEBUGGER_DEBUG_BLOCK_H
#define JITREG_DEBUGGER_DEBUG_BLOCK_H

#include "dwarfgen/formats/debug-block.h"

extern struct debug_block debug_block __attribute__((visibility("hidden")));

/* Exported as jitreg_debug_notify. */
__attribute__((visibility("hidden"))) void fast_mode_notify(void);

#endif
