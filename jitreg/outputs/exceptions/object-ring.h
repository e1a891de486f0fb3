/* Memory for libgcc's `struct object`, its note of one registered table.
 *
 * libgcc up to 12 still reads an object after it has released its lock, so a thread that throws may
 * read one that has just been deregistered. That is harmless while the object is unchanged or all
 * zeros, but fatal if it is being registered anew. So objects come from a ring of a million, whose
 * unused pages go back to the system. The registry's lock guards all of this. */
#ifndef JITREG_OUTPUTS_EXCEPTIONS_OBJECT_RING_H
#define JITREG_OUTPUTS_EXCEPTIONS_OBJECT_RING_H

struct libgcc_object {
	void *words[8]; /* It takes six or seven. */
};

/* NULL if out of memory. */
struct libgcc_object *object_ring_take(void);
void object_ring_give(struct libgcc_object *object);

#endif
