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
	bool is_borrowed, failed;
};

/* An array that starts out in a C array of its user's. */
#define ARRAY_IN(storage)                                                                          \
	((struct array){.items = (storage), .capacity = COUNT_OF(storage), .is_borrowed = true})

bool array_grow(struct array *array, size_t count, size_t item_size);

static inline bool array_append(struct array *array, const void *items, size_t count,
				size_t item_size)
{
	if ((!array->items || array->count + count > array->capacity) &&
	    !array_grow(array, count, item_size))
		return false;
	if (count)
		memcpy((char *)array->items + array->count * item_size, items, count * item_size);
	array->count += count;
	return true;
}

#define ARRAY_PUSH(array, item) array_append(array, &(item), 1, sizeof(item))

static inline void array_deinit(struct array *array)
{
	if (!array->is_borrowed)
		free(array->items);
}

#endif
