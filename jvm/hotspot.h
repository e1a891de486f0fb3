/* What JVMTI does not tell: the layout of HotSpot's code blobs, interpreter and methods.
 *
 * Offsets come from the tables that HotSpot exports for its own debugging tools. Nothing here
 * writes to the JVM or takes its locks, so what is asked about must be alive, as it is in an event.
 */
#ifndef JVM_HOTSPOT_H
#define JVM_HOTSPOT_H

#include <jni.h>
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

/* The way from a Method to its bytecodes. */
struct method_layout {
	uint32_t const_method;	       /* In Method. */
	uint32_t code_size, bytecodes; /* In ConstMethod. */
};

/* Returns NULL, or the name of what this JVM does not export. */
const char *hotspot_init(JavaVM *vm);

/* Finds the blob that holds an address. */
bool hotspot_find_blob(const void *address, struct blob *blob);
bool hotspot_find_compiled_method(const void *address, struct blob *blob);

/* Start with a codelet of zeros. */
bool hotspot_next_codelet(struct codelet *codelet);

struct method_layout hotspot_method_layout(void);

#endif
