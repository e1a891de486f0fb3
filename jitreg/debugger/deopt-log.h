/* The log of deoptimizations, which jitreg_deoptimized() fills with no lock or allocation.
 *
 * A point that is taken again is counted in the record that it has, so a loop cannot push the
 * others out. A new one takes the place of the record that has gone unused for longest. */
#ifndef JITREG_DEBUGGER_DEOPT_LOG_H
#define JITREG_DEBUGGER_DEOPT_LOG_H

#include "jitreg/debugger/debug-block.h"

#include <stdbool.h>

/* False if there is no such point. The event is NULL if every record is being written. */
bool deopt_log_add(uint64_t start, uint32_t id, const struct deopt_event **event);

#endif
