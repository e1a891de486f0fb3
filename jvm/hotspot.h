/* What JVMTI does not tell: the layout of HotSpot's code blobs, interpreter and methods.
 *
 * Offsets come from the tables that HotSpot exports for its own debugging tools. Nothing here
 * writes to the JVM or takes its locks, so what is asked about must be alive, as it is in an event.
 */
#ifndef JVM_HOTSPOT_H
#define JVM_HOTSPOT_H

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/* Code in the code cache. */
struct blob {
	const uint8_t *start;
	uint32_t size;
	uint32_t frame_size; /* In bytes, with the return address. 0 if it has no fixed frame. */
	/* Offsets, for compiled methods only. Its stubs for calls come after the method's own
	 * instructions, and its handlers for exceptions and deoptimization come last. */
	uint32_t verified_entry, osr_entry, frame_complete, call_stubs, handlers;
	uint8_t tier;
};

enum { TIER_NATIVE_WRAPPER = 0, TIER_C2 = 4 };

/* One piece of the interpreter. */
struct codelet {
	const uint8_t *start;
	uint32_t size;
	uint32_t code; /* The offset of the first instruction, after a header. */
	enum { CODELET_METHOD_ENTRY, CODELET_BYTECODE, CODELET_OTHER } kind;
};

/* One version of a method. A redefinition of its class makes another, with a higher number, and
 * maybe at the address of an earlier one. */
struct method_version {
	const void *method;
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

/* Whether the JVM was given -XX:-option. */
bool hotspot_is_turned_off(const char *option);

/* False if the method is gone, or this JVM's ids do not lead to its methods. */
bool hotspot_find_method(jmethodID id, struct method_version *version);

/* Finds the blob that holds an address. */
bool hotspot_find_blob(const void *address, struct blob *blob);
bool hotspot_find_compiled_method(const void *address, struct blob *blob);

/* Start with a codelet of zeros. */
bool hotspot_next_codelet(struct codelet *codelet);

struct method_layout hotspot_method_layout(void);

#endif
