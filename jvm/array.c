#include "jvm/array.h"

bool array_grow(struct array *array, size_t count, size_t item_size)
{
	size_t capacity = 2 * (array->count + count) + 512 / item_size;
	void *grown = reallocarray(array->is_borrowed ? NULL : array->items, capacity, item_size);

	if (!grown) {
		array->failed = true;
		return false;
	}
	if (array->is_borrowed)
		memcpy(grown, array->items, array->count * item_size);
	array->items = grown;
	array->capacity = capacity;
	array->is_borrowed = false;
	return true;
}
