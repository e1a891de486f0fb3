/* The JIT descriptors of this process: the one that we use, and those that libraries keep to
 * themselves, as numba's does. Those are found in the libraries' files, without the loader's lock.
 * Async-signal-safe, but for errno. */
#ifndef JITREG_OBJECTS_DESCRIPTORS_H
#define JITREG_OBJECTS_DESCRIPTORS_H

#include "dwarfgen/base/basics.h"

enum { MOST_DESCRIPTORS = 8 };

/* Searches the libraries that have been loaded since the last call. */
void descriptors_search(void);

/* The first entry of a descriptor's list. 0 if it has none, or there is no such descriptor. */
uint64_t descriptor_first_entry(unsigned index);

#endif
