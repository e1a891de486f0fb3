/* The table from HotSpot's methods to their shadows, and the addresses for those. Its layout is
 * shared with the DWARF expression that searches it. The caller serializes all changes. */
#ifndef JVM_SHADOW_TABLE_H
#define JVM_SHADOW_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A shadow has a byte for each bytecode, one with no line, and one for a return address to be at.
 */
enum { SHADOW_EXTRA_BYTES = 2 };

/* The search starts at (method * SHADOW_HASH_FACTOR >> SHADOW_HASH_SHIFT) & mask, and goes up. */
enum { SHADOW_HASH_FACTOR = 0x1e3779b1, SHADOW_HASH_SHIFT = 24 };

struct shadow_slot {
	const void *method;    /* NULL if the slot is free. */
	const void *const *id; /* HotSpot never frees a jmethodID, but changes what it holds. */
	const uint8_t *shadow;
	uint32_t version;
};

struct shadow_table {
	size_t mask;
	struct shadow_slot slots[];
};

extern const struct shadow_table *shadow_table;
extern const uint8_t *unknown_shadow;

bool shadow_table_init(void);
bool shadow_table_has(const void *const *id);

/* Makes room for count more slots, and drops the shadows of methods that are gone as it does. */
bool shadow_table_reserve(size_t count);
void shadow_table_insert(struct shadow_slot slot);

/* size is at most that of the largest method's shadow. Returns NULL if memory runs out. */
const uint8_t *shadow_allocate(size_t size);
void shadow_free(const uint8_t *shadow);

#endif
