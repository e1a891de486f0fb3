#include "jvm/sources.h"

#include <stdlib.h>

enum { PLACES = 1 << 14, UNKNOWN_COUNT = -1 };

static struct source *places[PLACES];

/* The ids of a class's methods are mostly neighbours in an array of pointers. */
static struct source *exchange(jmethodID id, struct source *source)
{
	return __atomic_exchange_n(&places[(uintptr_t)id / sizeof(void *) % PLACES], source,
				   __ATOMIC_ACQ_REL);
}

/* JVMTI's event for a redefinition would slow the loading of every class. */
static jint count_redefinitions(JNIEnv *jni, jclass class)
{
	static jfieldID known_field;
	jfieldID field = __atomic_load_n(&known_field, __ATOMIC_RELAXED);

	if (!field) {
		jclass class_class = (*jni)->GetObjectClass(jni, class);

		field = (*jni)->GetFieldID(jni, class_class, "classRedefinedCount", "I");
		if (!field)
			(*jni)->ExceptionClear(jni);
		(*jni)->DeleteLocalRef(jni, class_class);
		__atomic_store_n(&known_field, field, __ATOMIC_RELAXED);
	}
	return field ? (*jni)->GetIntField(jni, class, field) : UNKNOWN_COUNT;
}

static void destroy(jvmtiEnv *jvmti, struct source *source)
{
	if (!source)
		return;
	java_method_deinit(&source->method, jvmti);
	java_class_deinit(&source->class);
	free(source);
}

static struct source *create(jvmtiEnv *jvmti, jclass class, jmethodID id, jint redefinitions)
{
	struct source *source = malloc(sizeof *source);

	if (!source)
		return NULL;
	*source = (struct source){.id = id, .redefinitions = redefinitions};
	if (java_class_init(&source->class, jvmti, class) &&
	    java_method_init(&source->method, jvmti, &source->class, id))
		return source;
	destroy(jvmti, source);
	return NULL;
}

struct source *sources_take(jvmtiEnv *jvmti, JNIEnv *jni, jmethodID id)
{
	jclass class;

	if ((*jvmti)->GetMethodDeclaringClass(jvmti, id, &class))
		return NULL;

	jint redefinitions = count_redefinitions(jni, class);
	struct source *source = exchange(id, NULL);

	if (!source || source->id != id || source->redefinitions != redefinitions ||
	    redefinitions == UNKNOWN_COUNT) {
		destroy(jvmti, source);
		source = create(jvmti, class, id, redefinitions);
	}
	(*jni)->DeleteLocalRef(jni, class);
	return source;
}

void sources_give_back(jvmtiEnv *jvmti, struct source *source)
{
	destroy(jvmti, exchange(source->id, source));
}
