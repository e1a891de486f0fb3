/* Remembers what JVMTI says of a method, since a small one is inlined in thousands of places.
 *
 * The memory has a fixed number of places, and no lock: a source that is taken belongs to its
 * taker alone until it is given back. One from before its class was redefined is never handed out.
 * One of an unloaded class is never asked for, as HotSpot does not use a jmethodID again. */
#ifndef JVM_SOURCES_H
#define JVM_SOURCES_H

#include "jvm/methods.h"

struct source {
	jmethodID id;
	jint redefinitions; /* Of its class. */
	struct java_class class;
	struct java_method method;
};

/* NULL if the method is gone, or memory ran out. */
struct source *sources_take(jvmtiEnv *jvmti, JNIEnv *jni, jmethodID id);
void sources_give_back(jvmtiEnv *jvmti, struct source *source);

#endif
