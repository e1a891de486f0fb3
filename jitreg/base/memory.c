/* A buddy allocator. Images can use any spare room, so sizes in powers of two waste nothing. */
#include "jitreg/base/memory.h"

#include "dwarfgen/base/basics.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14. Older kernels refuse it, which does no harm. */
#endif

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

/* A block of order n has MEMORY_SMALLEST_BLOCK << n bytes. A chunk is a huge page. */
enum { CHUNK_ORDER = 10, CHUNK_SIZE = MEMORY_SMALLEST_BLOCK << CHUNK_ORDER };

/* Page faults and TLB misses are a third of the cost of a change. A process with little code is
 * spared the huge pages that end them. */
enum { HUGE_PAGES_FROM = 3 << 20 };

/* Up to this much, or a quarter of the peak, stays resident for the next images. */
enum { IDLE_ALLOWANCE = 512 << 10, NEARLY_NOTHING = 4 * MEMORY_SMALLEST_BLOCK };

struct free_block {
	struct free_block *next, **link;
	bool resident;
};

/* In the page after a chunk: for each smallest block, 1 + the order of a free block there. */
struct chunk_map {
	uint8_t free_order[1 << CHUNK_ORDER];
	bool has_holes;
};

static struct {
	struct free_block *free[CHUNK_ORDER + 1];
	size_t used, peak;
} heap;

static size_t page_size(void)
{
	return (size_t)getpagesize();
}

static size_t order_size(int order)
{
	return (size_t)MEMORY_SMALLEST_BLOCK << order;
}

static int order_of(size_t block_size)
{
	return __builtin_ctzl(block_size / MEMORY_SMALLEST_BLOCK);
}

static struct chunk_map *map_of(void *block)
{
	return (struct chunk_map *)((char *)block - (uintptr_t)block % CHUNK_SIZE + CHUNK_SIZE);
}

static uint8_t *free_order_of(void *block)
{
	return &map_of(block)->free_order[(uintptr_t)block % CHUNK_SIZE / MEMORY_SMALLEST_BLOCK];
}

static void push_block(void *memory, int order, bool resident)
{
	struct free_block *block = memory;

	ASAN_UNPOISON_MEMORY_REGION(block, sizeof *block);
	*block = (struct free_block){heap.free[order], &heap.free[order], resident};
	if (block->next)
		block->next->link = &block->next;
	heap.free[order] = block;
	*free_order_of(block) = (uint8_t)(1 + order);
}

static void unlink_block(struct free_block *block)
{
	*block->link = block->next;
	if (block->next)
		block->next->link = block->link;
	*free_order_of(block) = 0;
}

static void *map_pages(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return pages == MAP_FAILED ? NULL : pages;
}

static bool add_chunk(void)
{
	char *mapping = map_pages(2 * (size_t)CHUNK_SIZE);

	if (!mapping)
		return false;

	size_t before = align_up((uintptr_t)mapping, CHUNK_SIZE) - (uintptr_t)mapping;
	size_t kept = CHUNK_SIZE + page_size();
	size_t after = 2 * (size_t)CHUNK_SIZE - before - kept;
	char *chunk = mapping + before;

	if (before)
		munmap(mapping, before);
	if (after)
		munmap(chunk + kept, after);
	madvise(chunk, CHUNK_SIZE, heap.used >= HUGE_PAGES_FROM ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	push_block(chunk, CHUNK_ORDER, false);
	return true;
}

size_t memory_block_size(size_t size)
{
	if (size > MEMORY_LARGEST_BLOCK)
		return align_up(size, page_size());
	return (size_t)2 << (63 - __builtin_clzl(max_u64(size, MEMORY_SMALLEST_BLOCK) - 1));
}

void *memory_allocate(size_t size)
{
	if (size > MEMORY_LARGEST_BLOCK)
		return map_pages(size);

	int order = order_of(size);

	while (order < CHUNK_ORDER && !heap.free[order])
		order++;
	if (!heap.free[order] && !add_chunk())
		return NULL;

	struct free_block *block = heap.free[order];

	unlink_block(block);
	while (order-- > order_of(size))
		push_block((char *)block + order_size(order), order, block->resident);
	heap.used += size;
	heap.peak = max_u64(heap.peak, heap.used);
	ASAN_UNPOISON_MEMORY_REGION(block, size);
	return block;
}

void memory_prefault(void *block, size_t size)
{
	madvise(block, size, MADV_POPULATE_WRITE);
}

/* All but the first page, which has the block's links. */
static void release_pages(struct free_block *block, size_t size)
{
	char *chunk = (char *)block - (uintptr_t)block % CHUNK_SIZE;

	/* The kernel would in time fill the chunk in again, to make a huge page of it. */
	if (!map_of(block)->has_holes)
		madvise(chunk, CHUNK_SIZE, MADV_NOHUGEPAGE);
	map_of(block)->has_holes = true;
	madvise((char *)block + page_size(), size - page_size(), MADV_DONTNEED);
}

void memory_trim(void)
{
	size_t page = page_size();

	while (heap.free[CHUNK_ORDER]) {
		struct free_block *chunk = heap.free[CHUNK_ORDER];

		unlink_block(chunk);
		ASAN_UNPOISON_MEMORY_REGION(chunk, CHUNK_SIZE);
		munmap(chunk, CHUNK_SIZE + page);
	}
	for (int order = order_of(2 * page); order < CHUNK_ORDER; order++) {
		for (struct free_block *block = heap.free[order]; block; block = block->next) {
			if (block->resident)
				release_pages(block, order_size(order));
			block->resident = false;
		}
	}
	heap.peak = heap.used;
}

void memory_free(void *block, size_t size)
{
	if (size > MEMORY_LARGEST_BLOCK) {
		munmap(block, size);
		return;
	}

	int order = order_of(size);
	char *merged = block;

	ASAN_POISON_MEMORY_REGION(block, size);
	for (; order < CHUNK_ORDER; order++) {
		bool is_upper = (uintptr_t)merged & order_size(order);
		char *buddy = is_upper ? merged - order_size(order) : merged + order_size(order);

		if (*free_order_of(buddy) != 1 + order)
			break;
		unlink_block((struct free_block *)buddy);
		merged = is_upper ? buddy : merged;
	}
	push_block(merged, order, true);
	heap.used -= size;
	if (heap.peak - heap.used > max_u64(IDLE_ALLOWANCE, heap.peak / 4) ||
	    (heap.used <= NEARLY_NOTHING && heap.peak > 16 * NEARLY_NOTHING))
		memory_trim();
}
