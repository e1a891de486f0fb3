/* The copy of one ELF object that a JIT has registered: its functions, rules and lines. */
#ifndef TOOLS_WALK_JIT_OBJECT_H
#define TOOLS_WALK_JIT_OBJECT_H

#include "dwarfgen/unwind/step.h"
#include "runtimes/runtime.h"

/* Takes over the bytes, which may be anything. */
struct jit_object *jit_object_create(void *bytes, size_t size);
void jit_object_destroy(struct jit_object *object);

/* False in the gaps between an image's functions, which belong to nobody. */
bool jit_object_has_code(const struct jit_object *object, uint64_t address);

/* fde is room for the rules. */
void jit_object_code(const struct jit_object *object, uint64_t address, struct frame_code *code,
		     struct cfi_fde *fde);

/* Appends the calls at the address, innermost first. Their texts must go to one table each time. */
void jit_object_calls(struct jit_object *object, uint64_t address, struct runtime_calls *calls);

#endif
