/* Names, source files and lines of Java methods, from JVMTI, as a Java stack trace has them.
 *
 * A file is given with its package's folders, as in java/util/HashMap.java, so that a debugger
 * finds it from the root of a source tree. */
#ifndef JVM_METHODS_H
#define JVM_METHODS_H

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

struct java_class {
	char *name;
	char *file; /* NULL if the class does not say. */
};

struct java_method {
	char *name;
	jvmtiLineNumberEntry *lines; /* In order of bytecode. */
	jint line_count;
};

/* After a failure there is nothing to free. */
bool java_class_init(struct java_class *class, jvmtiEnv *jvmti, jclass handle);
void java_class_deinit(struct java_class *class);

bool java_method_init(struct java_method *method, jvmtiEnv *jvmti, const struct java_class *class,
		      jmethodID id);
void java_method_deinit(struct java_method *method, jvmtiEnv *jvmti);

#endif
