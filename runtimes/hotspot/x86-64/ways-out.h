/* The caller of code that has no rule, from the ways in which HotSpot's code leaves its frame. */
#ifndef RUNTIMES_HOTSPOT_X86_64_WAYS_OUT_H
#define RUNTIMES_HOTSPOT_X86_64_WAYS_OUT_H

#include "runtimes/hotspot/jvm.h"

/* With only_calls_before, which is an address, only a call that comes before it counts. */
bool jvm_find_way_out(struct jvm *jvm, const struct place *place, const struct runtime_frame *frame,
		      uint64_t only_calls_before, struct runtime_frame *caller);

#endif
