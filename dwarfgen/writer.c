#include "dwarfgen/writer.h"

#include <errno.h>

bool writer_grow(struct writer *out, size_t more)
{
	if (!out->error && more > WRITER_LIMIT - out->size)
		out->error = E2BIG;
	if (out->error)
		return false;

	size_t capacity = min_u64(max_u64(2 * out->capacity, out->size + more), WRITER_LIMIT);
	uint8_t *bytes = realloc(out->on_heap ? out->bytes : NULL, capacity);

	if (!bytes) {
		out->error = ENOMEM;
		return false;
	}
	if (!out->on_heap && out->size)
		memcpy(bytes, out->bytes, out->size);
	out->bytes = bytes;
	out->capacity = capacity;
	out->on_heap = true;
	return true;
}
