/* The log of deoptimizations, which jitreg_deoptimized() fills with no lock or allocation.
 *
 * A point that is taken again is counted in the record that it has, so a loop cannot push the
 * others out. A new one takes the place of the record that has gone unused for longest. */
#ifndef JITREG_DEOPT_LOG_H
#define JITREG_DEOPT_LOG_H

#include "jitreg/debug-block.h"

/* Called after each event, for debuggers to break on. Exported as jitreg_debug_deopt. */
void deopt_hook(const struct deopt_event *event);

#endif
