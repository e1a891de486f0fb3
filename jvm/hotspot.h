/* What JVMTI does not tell about the JVM that the agent is in. runtimes/hotspot/ reads it.
 *
 * Nothing here writes to the JVM or takes its locks, so what is asked about must be alive, as it is
 * in an event. */
#ifndef JVM_HOTSPOT_H
#define JVM_HOTSPOT_H

#include "runtimes/hotspot/code-cache.h"

#include <jvmti.h>

extern struct hotspot this_jvm;

/* The bytes at an address that was read from this_jvm. */
static inline const uint8_t *bytes_at(uint64_t address)
{
	return (const uint8_t *)(uintptr_t)address;
}

/* One version of a method. A redefinition of its class makes another, with a higher number, and
 * maybe at the address of an earlier one. */
struct method_version {
	const void *method, *bytecodes;
	uint32_t number;
	uint32_t code_size; /* Of its bytecodes. */
};

/* The way from a Method to those. */
struct method_layout {
	uint32_t const_method;			  /* In Method. */
	uint32_t code_size, bytecodes, constants; /* In ConstMethod. */
	uint32_t version;			  /* In ConstantPool. */
};

/* Returns NULL, or the name of what this JVM does not export. */
const char *hotspot_init(JavaVM *vm, jvmtiEnv *jvmti);

/* Whether the JVM was given -XX:-name. */
bool hotspot_is_turned_off(const char *name);

/* False if the method is gone, or this JVM's ids do not lead to its methods. */
bool hotspot_find_method(jmethodID id, struct method_version *version);

struct method_layout hotspot_method_layout(void);

#endif
