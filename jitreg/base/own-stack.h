/* The part of the calling thread's stack that is in use. Async-signal-safe, and without
 * thread-local storage, which is either scarce or allocated with malloc. */
#ifndef JITREG_BASE_OWN_STACK_H
#define JITREG_BASE_OWN_STACK_H

#include "dwarfgen/base/basics.h"

/* Where the stack ends that the thread started on, if its caller's frame, at here, is on that one.
 * All in between holds live frames, so it can be read. 0 on any other stack, such as a fiber's. */
uint64_t own_stack_end(uint64_t here);

#endif
