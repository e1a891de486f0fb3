#include "dwarfgen/base/writer.h"

#include <errno.h>

void *grow_items(void *items, bool on_heap, size_t used, size_t needed, size_t size,
		 size_t *capacity)
{
	size_t count = max_u64(2 * *capacity, max_u64(needed, 1));
	size_t bytes;
	void *grown = __builtin_mul_overflow(count, size, &bytes)
			      ? NULL
			      : realloc(on_heap ? items : NULL, bytes);

	if (!grown)
		return NULL;
	if (!on_heap && used)
		memcpy(grown, items, used * size);
	*capacity = count;
	return grown;
}

bool writer_grow(struct writer *out, size_t more)
{
	if (!out->error && more > WRITER_LIMIT - out->size)
		out->error = E2BIG;
	if (out->error)
		return false;

	size_t capacity = min_u64(out->capacity, WRITER_LIMIT / 2);
	uint8_t *bytes =
		grow_items(out->bytes, out->on_heap, out->size, out->size + more, 1, &capacity);

	if (!bytes) {
		out->error = ENOMEM;
		return false;
	}
	out->bytes = bytes;
	out->capacity = capacity;
	out->on_heap = true;
	return true;
}
