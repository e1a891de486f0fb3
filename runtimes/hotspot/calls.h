/* The Java methods in a physical frame, or the name of its stub. */
#ifndef RUNTIMES_HOTSPOT_CALLS_H
#define RUNTIMES_HOTSPOT_CALLS_H

#include "runtimes/hotspot/jvm.h"

void jvm_list_calls(struct jvm *jvm, const struct place *place, struct runtime_calls *calls);

/* Gives a stub its own name in place of its blob's, where the JVM has one. */
void jvm_complete_call(struct jvm *jvm, struct runtime_call *call, struct intern_table *texts);

#endif
