/* The table from interpreted functions to their shadows.
 *
 * A debugger names a frame by its address, and all interpreted functions run at the interpreter's.
 * So each gets a shadow: a range that is registered as code with its name and lines, in memory that
 * nothing runs or reads. It has SHADOW_STRIDE bytes for each position, then for a position with no
 * line, and then for a return address to be at.
 *
 * Unwind rules search the table, so it is readable at every instruction, and a shadow's record is
 * never freed, only reused. All calls need the registry's lock. */
#ifndef JITREG_INTERPRETERS_SHADOWS_H
#define JITREG_INTERPRETERS_SHADOWS_H

#include "dwarfgen/base/basics.h"
#include "jitreg/jitreg.h"

#ifdef __x86_64__
enum { SHADOW_STRIDE = 1 };
#else
enum { SHADOW_STRIDE = 4 }; /* lldb ends a backtrace at a pc that is not aligned. */
#endif

/* A function is in the bucket numbered function % SHADOW_BUCKETS, which is a prime.
 *
 * A chain ends in that number plus 1, or in 0 if it never had a shadow. A search that stands on a
 * record while it is reused comes to another bucket's end, and so knows to start again. */
enum { SHADOW_BUCKETS = 32749 };

struct shadow {
	struct shadow *next; /* In its bucket. It comes first, so a bucket reads like a shadow. */
	const void *function;
	const void *const *handle;
	uint64_t version, bytecode, size;
	const uint8_t *start; /* NULL while unused or being filled, and new for each use. */
	struct shadow_chunk *chunk;
	struct shadow *listed; /* The next in a list of the caller's, or of unused ones. */
};

static inline size_t shadow_extent(uint64_t size)
{
	return (size + 2) * SHADOW_STRIDE;
}

/* These two give NULL if memory runs out. */
struct shadow **shadow_buckets(void);
struct shadow *shadow_create(const struct jitreg_function *function);

/* For one that is neither in the table nor registered. */
void shadow_destroy(struct shadow *shadow);

/* What leaves the table is put on the list. That is any shadow of the same function, and now and
 * then those whose handles no longer hold theirs. */
void shadow_insert(struct shadow *shadow, struct shadow **list);
void shadow_take(const void *function, struct shadow **list);

#endif
