/* Describes HotSpot's interpreter to jitreg, and registers the methods that it can run.
 *
 * The JVM does not tell when a method goes. So each counts only while its jmethodID still leads to
 * the same version of it, and one whose class is unloaded or redefined never names another. */
#ifndef JVM_INTERPRETED_H
#define JVM_INTERPRETED_H

#include "runtimes/hotspot/code-cache.h"

#include <jitreg.h>
#include <jvmti.h>

/* Returns 0 or -errno. */
int interpreted_init(void);

/* The kinds of the interpreter's code differ in where they have the bytecode that they are at. */
const struct jitreg_interpreter *interpreter_for(const struct codelet *codelet);

/* For the event that says that the class is prepared. */
void interpreted_add_class(jvmtiEnv *jvmti, jclass handle);

/* Adds the classes that have had no such event. It is called once. */
void interpreted_add_loaded_classes(jvmtiEnv *jvmti, JNIEnv *jni);

#endif
