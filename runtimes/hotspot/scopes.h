/* What a compiler recorded about a compiled method's sites: the instructions at which the JVM may
 * need to know the methods that are running. They are its calls of Java and of the JVM, and its
 * polls for a safepoint. A site has a chain of scopes, one for each inlined call. */
#ifndef RUNTIMES_HOTSPOT_SCOPES_H
#define RUNTIMES_HOTSPOT_SCOPES_H

#include "runtimes/hotspot/code-cache.h"

enum { NO_SCOPE = 0 };

struct scope {
	uint64_t method; /* A Method. */
	uint32_t index;	 /* Of the bytecode that it is at. */
	uint32_t caller; /* The scope that it is inlined into, or NO_SCOPE. */
};

/* The innermost scope of the site at pc or, with or_next, of the first one from pc on. */
uint32_t hotspot_find_scope(const struct hotspot *vm, const struct blob *method, uint64_t pc,
			    bool or_next);

/* A chain of callers always ends. */
bool hotspot_read_scope(const struct hotspot *vm, const struct blob *method, uint32_t number,
			struct scope *scope);

/* A frame that waits to be deoptimized returns to a handler, and keeps its real pc in a slot.
 * Returns that pc, or the one given if the frame does not wait. */
uint64_t hotspot_original_pc(const struct hotspot *vm, const struct blob *method, uint64_t pc,
			     uint64_t stack_pointer);

#endif
