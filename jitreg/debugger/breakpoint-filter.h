/* Compares code with the names and lines that a plugin has breakpoints for.
 *
 * A needless match costs one stop, and a missed one loses a breakpoint. So where debuggers differ
 * in what a breakpoint means, this takes the wider meaning. */
#ifndef JITREG_DEBUGGER_BREAKPOINT_FILTER_H
#define JITREG_DEBUGGER_BREAKPOINT_FILTER_H

#include "dwarfgen/formats/debug-block.h"
#include "dwarfgen/image/function.h"

/* Whether new code matches a FILTER_NAME or a FILTER_LINE. */
bool filter_matches(const struct change_filter *filter, const struct function *function);

#endif
