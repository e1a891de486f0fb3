/* Finds the functions of one image by address.
 *
 * A function's span is the range of its symbol. Addresses are cut into cells, about one for each
 * function, and a table leads from a cell to the lowest span in it. A link leads from there to the
 * next one in the same cell. So a free place is mostly known from the table alone: among many
 * functions, each further read is a miss of the cache. */
#ifndef JITREG_STORE_SPANS_H
#define JITREG_STORE_SPANS_H

#include "dwarfgen/base/basics.h"

#include <elf.h>

/* Cells and links hold an index or one of these. */
enum { NO_SPAN = UINT16_MAX, ERASED_SPAN = NO_SPAN - 1 };

struct spans {
	const Elf64_Sym *symbols;
	uint16_t *cells;    /* It wraps around, so that the spans can spread both ways. */
	uint16_t *links;    /* To the span that starts in the cell where this one ends. */
	uint64_t low, high; /* No span is outside. */
	uint32_t version;   /* Odd while cells and links change. */
	uint16_t count, cell_mask;
	uint8_t cell_bits;
};

struct span {
	uint64_t start, end;
	uint32_t index;
};

/* What each span of a capacity adds to the footprint. */
enum { MOST_BYTES_PER_SPAN = 3 * sizeof(uint16_t) };

size_t spans_footprint(size_t capacity);

/* The spans are expected to cover `width` bytes in the end. */
void spans_init(struct spans *spans, void *memory, size_t capacity, const Elf64_Sym *symbols,
		uint64_t width);

/* Takes in the symbol at spans->count. It overlaps no span but `former`, which is erased in the
 * same step unless it is NO_SPAN. */
void spans_append(struct spans *spans, uint32_t former);

/* Call before the symbol is blanked. */
void spans_erase(struct spans *spans, uint32_t index);

/* Starts to load what a search at the address needs first. */
void spans_prefetch(const struct spans *spans, uint64_t address);

/* Gives the spans that overlap a range, in order. The one that it gave last may be erased. */
struct span_search {
	const struct spans *spans;
	uint64_t low, high;
	uint64_t cell;	/* The next to look at, */
	uint32_t index; /* once this is NO_SPAN. */
};

struct span_search spans_search(const struct spans *spans, uint64_t start, uint64_t end);
bool spans_next(struct span_search *search, struct span *span);

/* The end of the last span that starts below the address, or 0. */
uint64_t spans_end_below(const struct spans *spans, uint64_t address);

/* The start of the first span that ends above the address, or UINT64_MAX. */
uint64_t spans_start_above(const struct spans *spans, uint64_t address);

/* The rest is async-signal-safe, and may run beside changes. */

/* False if it is erased. */
static inline bool spans_get(const struct spans *spans, uint32_t index, struct span *span)
{
	uint64_t start = __atomic_load_n(&spans->symbols[index].st_value, __ATOMIC_ACQUIRE);
	uint64_t size = __atomic_load_n(&spans->symbols[index].st_size, __ATOMIC_ACQUIRE);

	*span = (struct span){start, start + size, index};
	return __atomic_load_n(&spans->links[index], __ATOMIC_ACQUIRE) != ERASED_SPAN;
}

/* The span that includes the address. */
bool spans_find(const struct spans *spans, uint64_t address, struct span *span);

#endif
