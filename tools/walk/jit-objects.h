/* The ELF objects that JITs have registered: libjitreg's images and finished objects, and other
 * JITs' entries in the debuggers' list.
 *
 * The lists are indexed while the process runs. A pause only checks the entries that it needs and
 * copies their objects, and goes through a list again when it meets code that no entry has. */
#ifndef TOOLS_WALK_JIT_OBJECTS_H
#define TOOLS_WALK_JIT_OBJECTS_H

#include "tools/native/loaded-modules.h"
#include "tools/walk/jit-object.h"

/* Borrows both. pages is a quick view of the modules' memory, which each pause starts afresh. */
struct jit_objects *jit_objects_create(struct loaded_modules *modules, struct memory *pages);
void jit_objects_destroy(struct jit_objects *objects);

/* After new modules have come. */
void jit_objects_find_lists(struct jit_objects *objects);

struct object_counts {
	size_t finished, of_other_jits;
};

/* As of the last search for lists. */
struct object_counts jit_objects_count(const struct jit_objects *objects);

void jit_objects_begin_pause(struct jit_objects *objects);

/* The object with code at the address, or NULL. It lasts until the next pause begins. */
struct jit_object *jit_objects_find(struct jit_objects *objects, uint64_t address);

#endif
