#include "jitreg/interpreters/shadows.h"

#include "jitreg/base/lasting.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A chunk takes addresses but no memory, until a debugger sets a breakpoint in it. */
enum { SHADOW_CHUNK_SIZE = 1 << 20, FIRST_SWEEP = 1 << 12 };

struct shadow_chunk {
	uint8_t *start;
	size_t size, used, users;
};

static struct {
	struct shadow **buckets, *unused;
	struct shadow_chunk *chunk; /* The one to allocate from, which counts as a use. */
	size_t with_handles, after_sweep;
} shadows;

struct shadow **shadow_buckets(void)
{
	if (!shadows.buckets)
		shadows.buckets = lasting_allocate(SHADOW_BUCKETS * sizeof(struct shadow *));
	return shadows.buckets;
}

static void release_chunk(struct shadow_chunk *chunk)
{
	if (!chunk || --chunk->users)
		return;
	munmap(chunk->start, chunk->size);
	free(chunk);
}

static bool start_chunk(size_t size)
{
	struct shadow_chunk *chunk = malloc(sizeof *chunk);

	if (!chunk)
		return false;
	*chunk = (struct shadow_chunk){
		mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size, 0, 1};
	if (chunk->start == MAP_FAILED) {
		free(chunk);
		return false;
	}
	release_chunk(shadows.chunk);
	shadows.chunk = chunk;
	return true;
}

struct shadow *shadow_create(const struct jitreg_function *function)
{
	size_t extent = shadow_extent(function->size);

	if ((!shadows.chunk || extent > shadows.chunk->size - shadows.chunk->used) &&
	    !start_chunk(max_u64(extent, SHADOW_CHUNK_SIZE)))
		return NULL;

	struct shadow *shadow = shadows.unused ?: lasting_allocate(sizeof *shadow);
	struct shadow_chunk *chunk = shadows.chunk;

	if (!shadow)
		return NULL;
	shadows.unused = shadow->listed;
	shadow->listed = NULL;
	shadow->function = function->function;
	shadow->handle = function->handle ?: &shadow->function;
	shadow->version = function->version;
	shadow->bytecode = (uintptr_t)function->bytecode;
	shadow->size = function->size;
	shadow->chunk = chunk;
	__atomic_store_n(&shadow->start, chunk->start + chunk->used, __ATOMIC_RELEASE);
	chunk->used += extent;
	chunk->users++;
	return shadow;
}

void shadow_destroy(struct shadow *shadow)
{
	__atomic_store_n(&shadow->start, NULL, __ATOMIC_SEQ_CST);
	release_chunk(shadow->chunk);
	shadow->listed = shadows.unused;
	shadows.unused = shadow;
}

static bool has_handle(const struct shadow *shadow)
{
	return shadow->handle != &shadow->function;
}

static bool is_end(const struct shadow *link)
{
	return (uintptr_t)link <= SHADOW_BUCKETS;
}

static void unlink_shadow(struct shadow **link, struct shadow **list)
{
	struct shadow *shadow = *link;

	__atomic_store_n(link, shadow->next, __ATOMIC_RELEASE);
	shadows.with_handles -= has_handle(shadow);
	shadow->listed = *list;
	*list = shadow;
}

static void take_from(struct shadow **link, const void *function, struct shadow **list)
{
	while (!is_end(*link) && (*link)->function != function)
		link = &(*link)->next;
	if (!is_end(*link))
		unlink_shadow(link, list);
}

static void sweep_shadows(struct shadow **list)
{
	for (size_t i = 0; i < SHADOW_BUCKETS; i++) {
		for (struct shadow **link = &shadows.buckets[i]; !is_end(*link);) {
			if (__atomic_load_n((*link)->handle, __ATOMIC_RELAXED) == (*link)->function)
				link = &(*link)->next;
			else
				unlink_shadow(link, list);
		}
	}
	shadows.after_sweep = shadows.with_handles;
}

static struct shadow **bucket_of(const void *function)
{
	return &shadows.buckets[(uintptr_t)function % SHADOW_BUCKETS];
}

void shadow_insert(struct shadow *shadow, struct shadow **list)
{
	struct shadow **bucket = bucket_of(shadow->function);

	if (shadows.with_handles > 2 * shadows.after_sweep + FIRST_SWEEP)
		sweep_shadows(list);
	shadow->next = *bucket ?: (struct shadow *)(bucket - shadows.buckets + 1);
	__atomic_store_n(bucket, shadow, __ATOMIC_RELEASE);
	shadows.with_handles += has_handle(shadow);
	take_from(&shadow->next, shadow->function, list);
}

void shadow_take(const void *function, struct shadow **list)
{
	if (shadows.buckets)
		take_from(bucket_of(function), function, list);
}
