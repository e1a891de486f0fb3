/* The unwinders in the process, and how each wants to be told of code.
 *
 * There can be several: glibc opens libgcc_s for backtrace(3) and cancellation, whatever the
 * program has linked for exceptions. LLVM's libunwind and libgcc from 13 on take one function at a
 * time. Older libgcc keeps a list of what it is given, and so gets tables of functions. */
#ifndef JITREG_OUTPUTS_EXCEPTIONS_UNWINDERS_H
#define JITREG_OUTPUTS_EXCEPTIONS_UNWINDERS_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/image/function.h"
#include "jitreg/outputs/exceptions/object-ring.h"

/* Looks for them. It opens libraries, so it must come without the registry's lock. */
int unwinders_find(struct problem *problem);

/* The rest needs the lock. */

/* One function's .eh_frame. Unwinders read it without a lock, so it never moves or changes. */
struct section {
	uint64_t start, end;
	struct section *replaced; /* A thread may still be reading it. */
	uint32_t size;
	uint8_t bytes[];
};

static inline struct section *section_of(const uint8_t *bytes)
{
	return (struct section *)(bytes - offsetof(struct section, bytes));
}

/* NULL if out of memory. */
struct section *section_create(const struct function *function);
void section_destroy(struct section *section);

/* Each old one is the bytes of a section. added may be NULL. */
void unwinders_replace_sections(const uint8_t *const *old, size_t old_count, struct section *added);

enum { LIBGCC_LIMIT = 2 };

/* Neighbouring functions. It does not change while it is registered. */
struct table {
	struct libgcc_object *objects[LIBGCC_LIMIT];
	size_t count;
	const uint8_t *sections[]; /* Their bytes, in order of address, and then NULL. */
};

struct table *table_create(const uint8_t *const *sections, size_t count);
void table_destroy(struct table *table);
void unwinders_add_table(struct table *table);
void unwinders_remove_table(struct table *table);

#endif
