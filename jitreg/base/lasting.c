#include "jitreg/base/lasting.h"

#include <stdlib.h>

/* Each block is twice the last, so that there are few to search. */
static struct {
	uint8_t *blocks[24];
	size_t count, used;
} lasting;

static size_t block_size(size_t index)
{
	return (size_t)LARGEST_LASTING << index;
}

void *lasting_allocate(size_t size)
{
	size_t count = lasting.count;

	if (!count || size > block_size(count - 1) - lasting.used) {
		if (count == COUNT_OF(lasting.blocks))
			return NULL;
		lasting.blocks[count] = calloc(1, block_size(count));
		if (!lasting.blocks[count])
			return NULL;
		lasting.used = 0;
		__atomic_store_n(&lasting.count, ++count, __ATOMIC_RELEASE);
	}
	lasting.used += size;
	return lasting.blocks[count - 1] + lasting.used - size;
}

bool is_lasting(uint64_t address, size_t size)
{
	for (size_t i = __atomic_load_n(&lasting.count, __ATOMIC_ACQUIRE); i--;)
		if (address - (uintptr_t)lasting.blocks[i] <= block_size(i) - size)
			return true;
	return false;
}
