/* HotSpot's code cache: the blobs in it, and the pieces of the interpreter.
 *
 * Nothing here takes the JVM's locks. What is asked about must be alive, as it is in an event of
 * the agent or on a stopped thread's stack. */
#ifndef RUNTIMES_HOTSPOT_CODE_CACHE_H
#define RUNTIMES_HOTSPOT_CODE_CACHE_H

#include "runtimes/hotspot/layout.h"

/* Code in the code cache. */
struct blob {
	uint64_t header; /* HotSpot's CodeBlob, which for a compiled method is an nmethod. */
	uint64_t start;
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
	uint64_t start;
	uint32_t size;
	uint32_t code; /* The offset of the first instruction, after a header. */
	enum { CODELET_METHOD_ENTRY, CODELET_BYTECODE, CODELET_OTHER } kind;
};

/* Finds the blob whose code holds an address. */
bool hotspot_find_blob(const struct hotspot *vm, uint64_t address, struct blob *blob);

/* Fills in the rest of a blob that is a compiled method. */
void hotspot_read_compiled_method(const struct hotspot *vm, struct blob *blob);

/* Start with a codelet of zeros. */
bool hotspot_next_codelet(const struct hotspot *vm, struct codelet *codelet);

#endif
