/* The reader's state for one JVM.
 *
 * HotSpot reuses the memory of code and of classes, so an address alone is remembered only until
 * the process runs again. What lasts longer is tied to a compilation's number, or is never freed.
 */
#ifndef RUNTIMES_HOTSPOT_JVM_H
#define RUNTIMES_HOTSPOT_JVM_H

#include "runtimes/hotspot/objects.h"
#include "runtimes/hotspot/place.h"
#include "runtimes/hotspot/stub-names.h"
#include "runtimes/hotspot/threads.h"

struct jvm {
	struct runtime runtime;
	struct hotspot vm;
	char release[64];
	uint64_t library_start, library_end; /* The JVM's own native code. */
	uint64_t continuation_return;	     /* The address of a variable, or 0. */

	/* These are known once the JVM has started and its layout has passed the checks. Until then
	 * the code cache is empty. */
	bool is_started;
	uint64_t code_start, code_end;
	uint64_t call_stub_return;
	ARRAY(struct codelet) codelets;
	struct object_format objects;
	bool describes_all_code, has_jvmci_compiler;

	/* For as long as the process. */
	uint64_t method_blob_names[2]; /* The texts that mark a blob as a compiled method. */
	struct stub_names stub_names;
	struct intern_table sites; /* Of struct site. */
	ARRAY(struct runtime_call) site_calls;

	/* For one pause. */
	struct intern_table interpreted; /* A runtime_call for each method and bytecode. */
	struct java_threads threads;
	struct place place; /* Of the last frame that was asked about. */

	ARRAY(uint8_t) code, stub_code; /* Scratch space. */
};

/* A copy of code that lasts until the next call, or NULL. */
const uint8_t *jvm_read_code(struct jvm *jvm, uint64_t start, uint32_t size);

#endif
