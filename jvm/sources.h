/* Remembers what JVMTI says of a method, since a small one is inlined in thousands of places.
 *
 * The memory has a fixed number of places, and no lock: a source that is taken belongs to its
 * taker alone until it is given back. One from before its class was redefined is never handed out.
 * One of an unloaded class is never asked for, as HotSpot does not use a jmethodID again. */
#ifndef JVM_SOURCES_H
#define JVM_SOURCES_H

#include <jvmti.h>
#include <stdint.h>

/* One allocation, with its texts at the end: it is seldom in the processor's cache. */
struct source {
	jmethodID id;
	const char *name, *file; /* file is NULL if the class does not say. */
	uint32_t version;
	jint last; /* From this bytecode on, all have one line. */
	uint16_t lines[];
};

/* NULL if the method is gone, or memory ran out. */
struct source *sources_take(jvmtiEnv *jvmti, jmethodID id);
void sources_give_back(struct source *source);

/* The line of a bytecode, or 0. A negative index stands for the method's entry. */
static inline uint32_t source_line(const struct source *source, jint index)
{
	return source->lines[index < 0 ? 0 : index < source->last ? index : source->last];
}

#endif
