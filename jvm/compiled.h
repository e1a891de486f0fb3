/* Registers the methods that HotSpot has compiled, with their lines and inlined calls. */
#ifndef JVM_COMPILED_H
#define JVM_COMPILED_H

#include <jvmti.h>
#include <stdbool.h>

/* records is the event's compile_info. HotSpot notes the source of all instructions only in code
 * that it compiles while an agent listens, if its options allow. In other code, only calls and
 * safepoints get a line. */
void compiled_add(jvmtiEnv *jvmti, jmethodID id, const void *start, const void *records,
		  bool is_fully_noted);
void compiled_remove(const void *start);

#endif
