/* The calls that are under way at an instruction of registered code, innermost first.
 *
 * Async-signal-safe. Their strings are in the image, so they stay valid until reader_leave(). */
#ifndef JITREG_WALK_CALLS_H
#define JITREG_WALK_CALLS_H

#include "dwarfgen/image/calls.h"
#include "jitreg/base/pin.h"
#include "jitreg/walk/walk.h"

/* The calls last as long as the pin. There are no calls outside of registered code. */
void calls_of_frame(struct calls *calls, struct walk *walk, struct pin *pin);

/* calls_next(), and then the name hook of the walk's frame, if there is a walk. */
bool calls_next_in_walk(struct calls *calls, struct walk *walk, struct jitreg_call *call);

#endif
