/* Numbers distinct keys from 0, in the order in which they are first seen. A key is any bytes.
 * Its copy never moves, is aligned for any integer, and is followed by a zero byte. Each key has a
 * value of the table's value_size beside it, which starts as zeros. */
#ifndef RUNTIMES_SUPPORT_INTERN_H
#define RUNTIMES_SUPPORT_INTERN_H

#include "runtimes/support/allocate.h"

#include <stdint.h>

#define NOT_INTERNED UINT32_MAX

struct intern_entry {
	size_t key_size;
	char key[]; /* And then the value. */
};

/* All zeros but for value_size is an empty table. */
struct intern_table {
	size_t value_size;
	ARRAY(struct intern_entry *) entries;
	struct intern_slot *slots;
	size_t slot_count;
	ARRAY(char *) blocks; /* They hold the entries. */
	char *spare;
	size_t spare_size;
};

void intern_deinit(struct intern_table *table);

/* Forgets every key, and keeps value_size. */
void intern_clear(struct intern_table *table);

uint32_t intern(struct intern_table *table, const void *key, size_t size);

/* The same, but it returns whether the key is new. number may be NULL. */
bool intern_new(struct intern_table *table, const void *key, size_t size, uint32_t *number);

/* The number that a key has, or NOT_INTERNED. */
uint32_t intern_find(const struct intern_table *table, const void *key, size_t size);

/* The table's one copy of the text, or NULL for NULL. */
const char *intern_string(struct intern_table *table, const char *text);

static inline uint32_t intern_count(const struct intern_table *table)
{
	return table->entries.count;
}

static inline const void *intern_key(const struct intern_table *table, uint32_t number)
{
	return table->entries.items[number]->key;
}

static inline size_t intern_key_size(const struct intern_table *table, uint32_t number)
{
	return table->entries.items[number]->key_size;
}

void *intern_value(const struct intern_table *table, uint32_t number);

/* The value of a key, which is added if it is new. */
static inline void *intern_value_of(struct intern_table *table, const void *key, size_t size)
{
	return intern_value(table, intern(table, key, size));
}

#endif
