#include "tools/target/page-cache.h"

#include "dwarfgen/base/hash.h"

#include <sys/mman.h>

enum {
	BLOCK_PAGES = 64,
	BLOCK_SIZE = BLOCK_PAGES * CACHED_PAGE_SIZE,
	FIRST_SLOTS = 1 << 10,
	MOST_PAGES = 1 << 15,	/* Further ones are read each time. */
	LONGEST_READ = 1 << 16, /* A longer one is quicker in one piece. */
};

struct cached_page {
	uint64_t key;	      /* The page's number plus 1, or 0 for a free slot. */
	const uint8_t *bytes; /* NULL if not all of it can be read. */
};

static struct cached_page *slot_for(const struct page_cache *cache, uint64_t key)
{
	size_t mask = cache->slot_count - 1, at = (key * HASH_MULTIPLIER >> 32) & mask;

	while (cache->slots[at].key && cache->slots[at].key != key)
		at = (at + 1) & mask;
	return &cache->slots[at];
}

static void grow(struct page_cache *cache)
{
	struct cached_page *old = cache->slots;
	size_t old_count = cache->slot_count;

	cache->slot_count = old_count ? 2 * old_count : FIRST_SLOTS;
	cache->last = cache->slots = allocate(cache->slot_count, sizeof *old);
	for (size_t i = 0; i < old_count; i++)
		if (old[i].key)
			*slot_for(cache, old[i].key) = old[i];
	free(old);
}

/* One call for a block costs far less than a fault for each of its pages. */
static void add_block(struct page_cache *cache)
{
	uint8_t *block = mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (block == MAP_FAILED)
		out_of_memory();
	ARRAY_PUSH(&cache->blocks, block);
}

static const uint8_t *page_at(struct page_cache *cache, uint64_t address)
{
	uint64_t key = address / CACHED_PAGE_SIZE + 1;

	if (cache->last->key != key)
		cache->last = slot_for(cache, key);
	if (cache->last->key || cache->page_count == MOST_PAGES)
		return cache->last->bytes;
	if (2 * cache->page_count >= cache->slot_count) {
		grow(cache);
		cache->last = slot_for(cache, key);
	}
	if (cache->page_count == cache->blocks.count * BLOCK_PAGES)
		add_block(cache);

	uint8_t *bytes = cache->blocks.items[cache->page_count / BLOCK_PAGES] +
			 cache->page_count % BLOCK_PAGES * CACHED_PAGE_SIZE;
	bool is_whole = memory_read(cache->source, address & -(uint64_t)CACHED_PAGE_SIZE, bytes,
				    CACHED_PAGE_SIZE);

	cache->page_count++;
	*cache->last = (struct cached_page){key, is_whole ? bytes : NULL};
	return cache->last->bytes;
}

static bool read_cached(struct memory *memory, uint64_t address, void *to, size_t size)
{
	struct page_cache *cache = (struct page_cache *)memory;

	if (address + size < address)
		return false;
	if (size > LONGEST_READ)
		return memory_read(cache->source, address, to, size);
	for (size_t done = 0, part; done < size; done += part) {
		const uint8_t *page = page_at(cache, address + done);
		size_t offset = (address + done) % CACHED_PAGE_SIZE;

		part = min_u64(size - done, CACHED_PAGE_SIZE - offset);
		if (page)
			memcpy((char *)to + done, page + offset, part);
		else if (!memory_read(cache->source, address + done, (char *)to + done, part))
			return false;
	}
	return true;
}

void page_cache_init(struct page_cache *cache, struct memory *source)
{
	*cache = (struct page_cache){.memory.read = read_cached, .source = source};
	grow(cache);
	add_block(cache);
}

void page_cache_deinit(struct page_cache *cache)
{
	for (size_t i = 0; i < cache->blocks.count; i++)
		munmap(cache->blocks.items[i], BLOCK_SIZE);
	free(cache->blocks.items);
	free(cache->slots);
}

void page_cache_clear(struct page_cache *cache)
{
	memset(cache->slots, 0, cache->slot_count * sizeof *cache->slots);
	cache->page_count = 0;
}
