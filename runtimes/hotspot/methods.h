/* A Java method's name, file and lines, from HotSpot's Method. */
#ifndef RUNTIMES_HOTSPOT_METHODS_H
#define RUNTIMES_HOTSPOT_METHODS_H

#include "runtimes/hotspot/layout.h"
#include "runtimes/runtime.h"

/* For the index of a bytecode. */
#define NO_BYTECODE UINT32_MAX

struct method {
	uint64_t const_method;
	uint64_t bytecodes; /* Their address. */
	uint32_t code_size;
	bool is_native;
};

/* False if there is no method at the address. It reads little, and so checks little. */
bool hotspot_read_method(const struct hotspot *vm, uint64_t address, struct method *method);

/* Fills in the call's name, file and line. False, with no change, if the method does not belong to
 * a class or has no such bytecode. */
bool hotspot_describe_method(const struct hotspot *vm, const struct method *method, uint32_t index,
			     struct intern_table *texts, struct runtime_call *call);

#endif
