/* A memory that fetches each page of another once, so that small reads are cheap. */
#ifndef TOOLS_TARGET_PAGE_CACHE_H
#define TOOLS_TARGET_PAGE_CACHE_H

#include "dwarfgen/base/memory.h"
#include "runtimes/support/allocate.h"

enum { CACHED_PAGE_SIZE = 1 << 12 };

struct page_cache {
	struct memory memory;
	struct memory *source;
	struct cached_page *slots, *last;
	size_t slot_count, page_count;
	ARRAY(uint8_t *) blocks; /* They hold the pages, and are used again after a clear. */
};

void page_cache_init(struct page_cache *cache, struct memory *source);
void page_cache_deinit(struct page_cache *cache);

/* Forgets every page. */
void page_cache_clear(struct page_cache *cache);

#endif
