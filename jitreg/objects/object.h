/* A finished ELF object, and its functions as the rest of the library knows functions.
 *
 * Those are in images that no debugger sees, so they are not in the store. They never change. */
#ifndef JITREG_OBJECTS_OBJECT_H
#define JITREG_OBJECTS_OBJECT_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/formats/debug-block.h"
#include "dwarfgen/image/image.h"
#include "jitreg/base/range-list.h"
#include "jitreg/base/retire.h"

/* Neighbouring functions of an object, with no room for other code between them. */
struct object_run {
	struct range_node node, *links[RANGE_LIST_LEVELS];
	struct object *object;
	struct object_run *next; /* Of the same object. */
	struct image image;
	uint64_t memory[]; /* The image's. */
};

/* What tells one use of an entry in another JIT's list from the next. */
struct foreign_entry {
	uint64_t address, image, image_size;
};

struct object {
	struct retired retired;
	struct range_node name; /* The address by which it is known, while it has that name. */
	struct range_node *name_links[RANGE_LIST_LEVELS];
	struct object_entry listed;
	struct object_run *runs;
	unsigned outputs; /* Those of enum jitreg_output that get its functions. */
	bool has_name, is_mapped;

	/* For the profiler's copy of another JIT's object, which we do not list. */
	struct foreign_entry foreign;
	uint64_t fingerprint, last_seen;
};

/* These two need no lock. */

/* Takes over the bytes, which are from malloc(). It fails as described_object_init() does, and the
 * message then names the function if it is about one. *object is then NULL. */
int object_create(struct object **object, void *bytes, size_t size, struct problem *problem);
void object_destroy(struct object *object);

/* Needs the registry's lock. */
void object_retire(struct object *object);

static inline struct function run_function(const struct object_run *run, uint32_t index)
{
	const Elf64_Sym *symbol = &run->image.symbols[index];

	return image_function(&run->image, index, symbol->st_value, (uint32_t)symbol->st_size);
}

#endif
