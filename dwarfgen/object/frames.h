/* The unwind rules of a JIT's object, as an .eh_frame that cfi/read.h can read. Async-signal-safe.
 */
#ifndef DWARFGEN_OBJECT_FRAMES_H
#define DWARFGEN_OBJECT_FRAMES_H

#include "dwarfgen/cfi/read.h"
#include "dwarfgen/object/sections.h"

struct object_frames {
	struct cfi_section section; /* Empty if there are no rules that can be read. */
	bool lacks_handlers;	    /* A personality routine has no address in the object. */
};

/* The index of .eh_frame, or else of .debug_frame, or 0. */
size_t object_frames_index(const struct elf_object *object);

/* Relocates and rewrites that section in place, so call it once, and after relocate_dwarf(). */
struct object_frames object_frames_prepare(const struct elf_object *object);

#endif
