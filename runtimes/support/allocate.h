/* Memory for the command, which ends with a message when there is none. free() releases all of it.
 * A size that comes from a file must be checked against that file before it gets here. */
#ifndef RUNTIMES_SUPPORT_ALLOCATE_H
#define RUNTIMES_SUPPORT_ALLOCATE_H

#include "dwarfgen/base/sort.h"
#include "dwarfgen/base/writer.h"

#include <stdarg.h>
#include <stdlib.h>

/* The program defines this. */
_Noreturn void out_of_memory(void);

/* Zeroed, and never NULL. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t count, size_t size);

/* NULL if there is nothing to copy. */
void *copy_array(const void *items, size_t count, size_t size);

/* A copy of size bytes, with a zero byte after them. */
__attribute__((returns_nonnull)) char *copy_text(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *copy_string(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *format_string(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *format_list(const char *format,
									 va_list arguments);

/* A growing array, which starts as all zeros. The macros evaluate it more than once.
 *
 *	ARRAY(struct point) points = {0};
 *
 *	ARRAY_PUSH(&points, (struct point){.x = 1, .y = 2});
 *	free(points.items);
 */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items; /* NOLINT(bugprone-macro-parentheses): a type. */                     \
		size_t count, capacity;                                                            \
	}

/* Makes room for that many more items. */
#define ARRAY_RESERVE(array, more)                                                                 \
	((array)->items =                                                                          \
		 reserve_items((array)->items, &(array)->capacity, (array)->count + (more),        \
			       sizeof(__typeof__(*(array)->items))))

#define ARRAY_PUSH(array, ...)                                                                     \
	do {                                                                                       \
		__typeof__(*(array)->items) pushed_item = __VA_ARGS__;                             \
		ARRAY_RESERVE(array, 1);                                                           \
		(array)->items[(array)->count++] = pushed_item;                                    \
	} while (0)

#define ARRAY_APPEND(array, from, more)                                                            \
	do {                                                                                       \
		ARRAY_RESERVE(array, more);                                                        \
		memcpy((array)->items + (array)->count, from, (more) * sizeof *(array)->items);    \
		(array)->count += (more);                                                          \
	} while (0)

/* By a uint64_t member. It is stable. */
#define ARRAY_SORT_BY(array, field)                                                                \
	(SORT_BY((array)->items, (array)->count, field) ? (void)0 : out_of_memory())

#define ARRAY_SORT(array, compare)                                                                 \
	((array)->count ? qsort((array)->items, (array)->count,                                    \
				sizeof(__typeof__(*(array)->items)), compare)                      \
			: (void)0)

/* How many items are below key. They are sorted by field: ".NAME", or nothing for numbers. */
/* NOLINTBEGIN(bugprone-macro-parentheses): field is no expression. */
#define COUNT_BELOW(items, count, field, key)                                                      \
	({                                                                                         \
		size_t below = 0;                                                                  \
		for (size_t limit = (count); below < limit;) {                                     \
			size_t middle = below + (limit - below) / 2;                               \
			if ((items)[middle] field < (key))                                         \
				below = middle + 1;                                                \
			else                                                                       \
				limit = middle;                                                    \
		}                                                                                  \
		below;                                                                             \
	})
/* NOLINTEND(bugprone-macro-parentheses) */
#define ARRAY_COUNT_BELOW(array, field, key) COUNT_BELOW((array)->items, (array)->count, field, key)

/* For qsort(): -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline void *reserve_items(void *items, size_t *capacity, size_t needed, size_t size)
{
	if (items && needed <= *capacity)
		return items;
	items = grow_items(items, true, 0, needed, size, capacity);
	if (!items)
		out_of_memory();
	return items;
}

#endif
