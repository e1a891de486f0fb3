#include "jitreg/store/spans.h"

#include "jitreg/base/atomics.h"

/* A power of two, and more than the capacity. */
static size_t cells_for(size_t capacity)
{
	return (size_t)2 << (63 - __builtin_clzl(capacity | 1));
}

size_t spans_footprint(size_t capacity)
{
	return align_up((cells_for(capacity) + capacity) * sizeof(uint16_t), sizeof(uint64_t));
}

/* The fewest with which a range of that width has a cell for each part, wherever it starts. */
static uint8_t cell_bits_for(const struct spans *spans, uint64_t width)
{
	return (uint8_t)(64 - __builtin_clzl((width / spans->cell_mask) | 1));
}

void spans_init(struct spans *spans, void *memory, size_t capacity, const Elf64_Sym *symbols,
		uint64_t width)
{
	*spans = (struct spans){
		.symbols = symbols,
		.cells = memset(memory, (uint8_t)NO_SPAN, cells_for(capacity) * sizeof(uint16_t)),
		.links = (uint16_t *)memory + cells_for(capacity),
		.low = UINT64_MAX,
		.cell_mask = (uint16_t)(cells_for(capacity) - 1),
	};
	spans->cell_bits = cell_bits_for(spans, width);
}

static inline uint64_t span_start(const struct spans *spans, uint32_t index)
{
	return spans->symbols[index].st_value;
}

static inline uint64_t span_end(const struct spans *spans, uint32_t index)
{
	return spans->symbols[index].st_value + spans->symbols[index].st_size;
}

static inline uint64_t cell_of(const struct spans *spans, uint64_t address)
{
	return address >> spans->cell_bits;
}

static inline uint16_t *cell_at(const struct spans *spans, uint64_t cell)
{
	return &spans->cells[cell & spans->cell_mask];
}

/* The cell or link that leads to a span with that start, or would. */
static inline uint16_t *link_to(const struct spans *spans, uint64_t start)
{
	uint16_t *link = cell_at(spans, cell_of(spans, start));

	while (*link != NO_SPAN && span_start(spans, *link) < start)
		link = &spans->links[*link];
	return link;
}

/* Puts `inside` where the span's first and middle cells lead to it. Returns the last such place. */
static inline uint16_t *mark_cells(struct spans *spans, uint32_t index, uint16_t inside)
{
	uint64_t last = cell_of(spans, span_end(spans, index) - 1);
	uint64_t cell = cell_of(spans, span_start(spans, index));
	uint16_t *link = link_to(spans, span_start(spans, index));

	for (; cell < last; link = cell_at(spans, ++cell))
		STORE_RELEASE(*link, inside);
	return link;
}

static inline void link_span(struct spans *spans, uint16_t index)
{
	uint16_t *link = mark_cells(spans, index, index);

	STORE_RELEASE(spans->links[index], *link);
	STORE_RELEASE(*link, index);
}

static inline void unlink_span(struct spans *spans, uint32_t index)
{
	uint16_t *link = mark_cells(spans, index, NO_SPAN);

	STORE_RELEASE(*link, spans->links[index]);
	STORE_RELEASE(spans->links[index], ERASED_SPAN);
	/* A reader that sees any of what follows must then find the span erased. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline void widen_bounds(struct spans *spans, uint32_t index)
{
	spans->low = min_u64(spans->low, span_start(spans, index));
	spans->high = max_u64(spans->high, span_end(spans, index));
}

OUT_OF_LINE static void cut_cells_anew(struct spans *spans)
{
	spans->low = UINT64_MAX;
	spans->high = 0;
	for (uint16_t i = 0; i < spans->count; i++)
		if (spans->links[i] != ERASED_SPAN)
			widen_bounds(spans, i);
	/* With room to spread, or a range that wanders would be back at once. */
	STORE_RELEASE(spans->cell_bits,
		      cell_bits_for(spans, (spans->high - spans->low) / 2 * 3 + 2));
	for (uint32_t cell = 0; cell <= spans->cell_mask; cell++)
		STORE_RELEASE(spans->cells[cell], NO_SPAN);
	for (uint16_t i = 0; i < spans->count; i++)
		if (spans->links[i] != ERASED_SPAN)
			link_span(spans, i);
}

void spans_append(struct spans *spans, uint32_t former)
{
	uint16_t index = spans->count;

	STORE_RELEASE(spans->version, spans->version + 1);
	STORE_RELEASE(spans->links[index], NO_SPAN);
	STORE_RELEASE(spans->count, index + 1);
	if (former != NO_SPAN)
		unlink_span(spans, former);
	widen_bounds(spans, index);
	if (UNLIKELY(cell_of(spans, spans->high - 1) - cell_of(spans, spans->low) >
		     spans->cell_mask))
		cut_cells_anew(spans);
	else
		link_span(spans, index);
	STORE_RELEASE(spans->version, spans->version + 1);
}

void spans_erase(struct spans *spans, uint32_t index)
{
	STORE_RELEASE(spans->version, spans->version + 1);
	unlink_span(spans, index);
	STORE_RELEASE(spans->version, spans->version + 1);
}

void spans_prefetch(const struct spans *spans, uint64_t address)
{
	__builtin_prefetch(cell_at(spans, cell_of(spans, address)), 1);
}

struct span_search spans_search(const struct spans *spans, uint64_t start, uint64_t end)
{
	uint64_t low = max_u64(start, spans->low);
	uint64_t high = min_u64(end, spans->high);

	return (struct span_search){spans, low, high, low < high ? cell_of(spans, low) : UINT64_MAX,
				    NO_SPAN};
}

bool spans_next(struct span_search *search, struct span *span)
{
	const struct spans *spans = search->spans;

	do {
		uint32_t index = search->index;

		while (index == NO_SPAN) {
			if (search->cell > cell_of(spans, search->high - 1) ||
			    search->low >= search->high)
				return false;
			index = *cell_at(spans, search->cell++);
		}
		*span = (struct span){span_start(spans, index), span_end(spans, index), index};
		search->cell = cell_of(spans, span->end - 1) + 1;
		search->index = spans->links[index];
	} while (span->end <= search->low);
	return span->start < search->high;
}

uint64_t spans_end_below(const struct spans *spans, uint64_t address)
{
	uint64_t end = 0;

	address = min_u64(address, spans->high);
	if (address <= spans->low)
		return 0;
	for (uint64_t cell = cell_of(spans, address - 1);; cell--) {
		for (uint32_t index = *cell_at(spans, cell);
		     index != NO_SPAN && span_start(spans, index) < address;
		     index = spans->links[index])
			end = span_end(spans, index);
		if (end || cell == cell_of(spans, spans->low))
			return end;
	}
}

uint64_t spans_start_above(const struct spans *spans, uint64_t address)
{
	struct span_search search = spans_search(spans, address, UINT64_MAX);
	struct span span;

	return spans_next(&search, &span) ? span.start : UINT64_MAX;
}

static inline bool span_includes(const struct spans *spans, uint32_t index, uint64_t address,
				 struct span *span)
{
	return spans_get(spans, index, span) && address - span->start < span->end - span->start;
}

/* A span's successor is counted before the span is erased, so this finds one of the two. */
OUT_OF_LINE static bool try_every_span(const struct spans *spans, uint64_t address,
				       struct span *span)
{
	for (uint32_t index = 0; index < LOAD_ACQUIRE(spans->count); index++)
		if (span_includes(spans, index, address, span))
			return true;
	return false;
}

/* A hit proves itself. A miss counts only if nothing has changed meanwhile, and the reader cannot
 * wait for that, since it may have interrupted the writer. */
bool spans_find(const struct spans *spans, uint64_t address, struct span *span)
{
	uint32_t version = LOAD_ACQUIRE(spans->version);
	uint32_t count = LOAD_ACQUIRE(spans->count);
	uint32_t index = LOAD_ACQUIRE(*cell_at(spans, address >> LOAD_ACQUIRE(spans->cell_bits)));

	for (uint32_t left = count; index < count && left; left--) {
		if (span_includes(spans, index, address, span))
			return true;
		index = span->start > address ? NO_SPAN : LOAD_ACQUIRE(spans->links[index]);
	}
	return (version & ~1U) != LOAD_ACQUIRE(spans->version) &&
	       try_every_span(spans, address, span);
}
