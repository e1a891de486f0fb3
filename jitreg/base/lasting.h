/* Memory that is never freed, so that a walk can read it without asking the kernel. */
#ifndef JITREG_BASE_LASTING_H
#define JITREG_BASE_LASTING_H

#include "dwarfgen/base/basics.h"

enum { LARGEST_LASTING = 1 << 19 };

/* Zeros, or NULL if memory runs out. size is a multiple of 8. Needs the registry's lock. */
void *lasting_allocate(size_t size);

/* Async-signal-safe. size is a page at most. */
bool is_lasting(uint64_t address, size_t size);

#endif
