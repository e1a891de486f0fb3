/* A growing array. It remembers a failure to grow, so its user checks once, at the end. */
#ifndef JVM_ARRAY_H
#define JVM_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct array {
	void *items;
	size_t count, capacity;
	bool failed;
};

static inline bool array_append(struct array *array, const void *items, size_t count,
				size_t item_size)
{
	if (!array->items || array->count + count > array->capacity) {
		size_t capacity = 2 * (array->count + count) + 512 / item_size;
		void *grown = reallocarray(array->items, capacity, item_size);

		if (!grown) {
			array->failed = true;
			return false;
		}
		array->items = grown;
		array->capacity = capacity;
	}
	if (count)
		memcpy((char *)array->items + array->count * item_size, items, count * item_size);
	array->count += count;
	return true;
}

#define ARRAY_PUSH(array, item) array_append(array, &(item), 1, sizeof(item))

static inline void array_deinit(struct array *array)
{
	free(array->items);
}

#endif
