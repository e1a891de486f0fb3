/* Encodes the functions of a JIT's object as if it had described each: its symbol, its lines, its
 * inlined calls and its unwind rules. Variables and types are left to debuggers. */
#ifndef DWARFGEN_OBJECT_DESCRIBE_H
#define DWARFGEN_OBJECT_DESCRIBE_H

#include "dwarfgen/image/draft.h"
#include "dwarfgen/object/frames.h"
#include "dwarfgen/object/positions.h"

/* It is large, and must not be moved. */
struct described_object {
	struct function *functions; /* In order of address. */
	size_t function_count;
	struct object_frames frames;
	const char *refused_name; /* Of the function that a failure is about, or NULL. */

	struct elf_object elf;
	struct writer symbols;
	struct object_dwarf dwarf;
	struct position_finder finder;
	struct draft draft;
	struct jitreg_code code;
};

/* The bytes are changed, and borrowed until deinit, which is needed after a failure too. That is
 * -ENOEXEC, -E2BIG or -ENOMEM. */
int described_object_init(struct described_object *object, const struct architecture *target,
			  void *bytes, size_t size, struct problem *problem);
void described_object_deinit(struct described_object *object);

/* Whether what lies between two functions is mere padding, with no room for other code. */
static inline bool are_neighbours(const struct function *first, const struct function *second)
{
	enum { WIDEST_PADDING = 64 };

	return second->start - function_end(first) < WIDEST_PADDING;
}

#endif
