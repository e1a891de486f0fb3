/* Compares code with the names and lines that a plugin has breakpoints for.
 *
 * A needless match costs one stop, and a missed one loses a breakpoint. So where debuggers differ
 * in what a breakpoint means, this takes the wider meaning. */
#ifndef JITREG_DEBUGGER_BREAKPOINT_FILTER_H
#define JITREG_DEBUGGER_BREAKPOINT_FILTER_H

#include "dwarfgen/formats/debug-block.h"
#include "dwarfgen/image/function.h"

/* A wish for a line narrows to the nearest line that has had code, as its breakpoint does. */
bool wish_matches(struct wish *wish, const struct function *function);

#endif
