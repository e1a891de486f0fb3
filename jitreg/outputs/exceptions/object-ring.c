#include "jitreg/outputs/exceptions/object-ring.h"

#include "dwarfgen/base/basics.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RING_SIZE = 1 << 20, WORD_BITS = 64 };

static struct {
	struct {
		struct libgcc_object objects[RING_SIZE];
		uint64_t taken[RING_SIZE / WORD_BITS];
	} * memory;
	size_t next, taken_count;
} ring;

static uint64_t bit_of(size_t index)
{
	return UINT64_C(1) << index % WORD_BITS;
}

/* From the heap, where a leak checker looks for the pointers to what libgcc allocates. */
static bool open_ring(void)
{
	void *memory;

	if (posix_memalign(&memory, (size_t)getpagesize(), sizeof *ring.memory))
		return false;
	madvise(memory, sizeof *ring.memory, MADV_NOHUGEPAGE);
	ring.memory = memory;
	memset(ring.memory->taken, 0, sizeof ring.memory->taken);
	return true;
}

struct libgcc_object *object_ring_take(void)
{
	size_t index = ring.next;

	if (ring.taken_count == RING_SIZE || (!ring.memory && !open_ring()))
		return NULL;
	while (ring.memory->taken[index / WORD_BITS] & bit_of(index))
		index = (index + 1) % RING_SIZE;
	ring.memory->taken[index / WORD_BITS] |= bit_of(index);
	ring.taken_count++;
	ring.next = (index + 1) % RING_SIZE;
	return &ring.memory->objects[index];
}

void object_ring_give(struct libgcc_object *object)
{
	size_t per_page = (size_t)getpagesize() / sizeof *object;
	size_t index = (size_t)(object - ring.memory->objects);
	size_t first = index & -per_page;

	ring.memory->taken[index / WORD_BITS] &= ~bit_of(index);
	ring.taken_count--;
	if (ring.next - first < per_page)
		return;
	for (size_t i = first; i < first + per_page; i += WORD_BITS)
		if (ring.memory->taken[i / WORD_BITS])
			return;
	madvise(&ring.memory->objects[first], per_page * sizeof *object, MADV_DONTNEED);
}
