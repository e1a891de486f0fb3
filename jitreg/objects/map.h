/* The functions of all objects by address. They never overlap each other, or those of the store. */
#ifndef JITREG_OBJECTS_MAP_H
#define JITREG_OBJECTS_MAP_H

#include "jitreg/base/pin.h"
#include "jitreg/objects/object.h"

extern struct range_list object_runs __attribute__((visibility("hidden")));

static inline bool objects_have_code(void)
{
	return UNLIKELY(__atomic_load_n(&object_runs.first[0], __ATOMIC_RELAXED));
}

/* The function whose instructions include the address, and its object, or NULL. They last until the
 * pin ends, which must not be used again. It is NULL under the lock, or after reader_enter().
 * Async-signal-safe. */
const struct object *objects_find(uint64_t address, struct function *function, struct pin *pin);

/* The rest needs the registry's lock. */

/* The first run that ends after the address, or NULL. */
static inline struct object_run *object_run_after(uint64_t address)
{
	return (struct object_run *)range_list_after(&object_runs, address);
}

void objects_map(struct object *object);
void objects_unmap(struct object *object);

/* A list of names finds objects by an address. A name passes to the last object that is given it.
 */
void object_give_name(struct range_list *names, struct object *object, uint64_t name);
void object_drop_name(struct range_list *names, struct object *object);

/* The object with the first name from that one on, or NULL. */
struct object *object_named_from(struct range_list *names, uint64_t name);

static inline struct object *object_named(struct range_list *names, uint64_t name)
{
	struct object *object = object_named_from(names, name);

	return object && object->name.start == name ? object : NULL;
}

#endif
