#include "jvm/shadow-table.h"

#include "dwarfgen/base/writer.h"
#include "jvm/rules.h"

#include <jitreg.h>
#include <sys/mman.h>

/* A chunk takes addresses but no memory, until a debugger sets a breakpoint in it. */
enum { CHUNK_SIZE = 1 << 20, FIRST_CAPACITY = 1 << 12 };

struct chunk {
	uint8_t *start;
	size_t used, shadow_count;
};

const struct shadow_table *shadow_table;
const uint8_t *unknown_shadow;

/* An unwinder in this process may still be searching the previous table. */
static struct shadow_table *table, *previous_table;
static size_t slot_count;
static struct writer chunks; /* The last is the one to allocate from. */

const uint8_t *shadow_allocate(size_t size)
{
	struct chunk *last = WRITER_COUNT(&chunks, struct chunk)
				     ? WRITER_ITEMS(&chunks, struct chunk) +
					       WRITER_COUNT(&chunks, struct chunk) - 1
				     : NULL;

	if (last && size <= CHUNK_SIZE - last->used) {
		last->used += size;
		last->shadow_count++;
		return last->start + last->used - size;
	}

	struct chunk chunk = {mmap(NULL, CHUNK_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			      size, 1};

	if (chunk.start == MAP_FAILED)
		return NULL;
	if (WRITER_PUSH(&chunks, chunk))
		return chunk.start;
	munmap(chunk.start, CHUNK_SIZE);
	return NULL;
}

void shadow_free(const uint8_t *shadow)
{
	struct chunk *chunk = WRITER_ITEMS(&chunks, struct chunk);
	struct chunk *end = chunk + WRITER_COUNT(&chunks, struct chunk);

	while ((uintptr_t)shadow - (uintptr_t)chunk->start >= CHUNK_SIZE)
		chunk++;
	if (--chunk->shadow_count)
		return;
	munmap(chunk->start, CHUNK_SIZE);
	memmove(chunk, chunk + 1, (size_t)(end - chunk - 1) * sizeof *chunk);
	chunks.size -= sizeof *chunk;
}

static const void *method_of(const void *const *id)
{
	return __atomic_load_n(id, __ATOMIC_RELAXED);
}

/* The method's slot, or the free one that ends the search. */
static struct shadow_slot *search(struct shadow_table *in, const void *method,
				  const void *const *id)
{
	size_t index = (uintptr_t)method * SHADOW_HASH_FACTOR >> SHADOW_HASH_SHIFT;

	for (;; index++) {
		struct shadow_slot *slot = &in->slots[index & in->mask];

		if (!slot->method || (slot->method == method && slot->id == id))
			return slot;
	}
}

bool shadow_table_has(const void *const *id)
{
	return search(table, method_of(id), id)->method;
}

static void insert(struct shadow_table *into, struct shadow_slot slot)
{
	struct shadow_slot *place = search(into, slot.method, slot.id);

	place->id = slot.id;
	place->shadow = slot.shadow;
	place->version = slot.version;
	__atomic_store_n(&place->method, slot.method, __ATOMIC_RELEASE);
	slot_count++;
}

void shadow_table_insert(struct shadow_slot slot)
{
	insert(table, slot);
}

static bool is_current(const struct shadow_slot *slot)
{
	return slot->method && method_of(slot->id) == slot->method;
}

bool shadow_table_reserve(size_t count)
{
	size_t old_capacity = table ? table->mask + 1 : 0;
	size_t capacity = FIRST_CAPACITY;

	if (slot_count + count <= old_capacity / 4 * 3)
		return true;
	for (size_t i = 0; i < old_capacity; i++)
		count += is_current(&table->slots[i]);
	while (capacity < 2 * count)
		capacity *= 2;

	struct shadow_table *new = calloc(1, sizeof *new + capacity * sizeof *new->slots);

	if (!new)
		return false;
	new->mask = capacity - 1;
	slot_count = 0;
	for (size_t i = 0; i < old_capacity; i++) {
		if (is_current(&table->slots[i])) {
			insert(new, table->slots[i]);
		} else if (table->slots[i].method) {
			jitreg_remove(table->slots[i].shadow);
			shadow_free(table->slots[i].shadow);
		}
	}
	__atomic_store_n(&shadow_table, new, __ATOMIC_RELEASE);
	free(previous_table);
	previous_table = table;
	table = new;
	return true;
}

bool shadow_table_init(void)
{
	unknown_shadow = shadow_allocate((size_t)SHADOW_EXTRA_BYTES * SHADOW_STRIDE);
	return unknown_shadow && shadow_table_reserve(1);
}
