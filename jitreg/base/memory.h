/* Memory for images, taken from the system and given back to it.
 *
 * Images are long-lived, often large and replaced in bulk. In the program's malloc heap they would
 * keep it from ever shrinking. The registry's lock guards all of this. */
#ifndef JITREG_BASE_MEMORY_H
#define JITREG_BASE_MEMORY_H

#include <stddef.h>

enum { MEMORY_SMALLEST_BLOCK = 2 << 10, MEMORY_LARGEST_BLOCK = 256 << 10 };

/* What a request really takes: a power of two up to the largest block, whole pages above it. */
size_t memory_block_size(size_t size);

/* size comes from memory_block_size(). */
void *memory_allocate(size_t size);
void memory_free(void *block, size_t size);

/* For any pages that are about to be filled: one system call is cheaper than a fault for each page.
 */
void memory_prefault(void *block, size_t size);

/* Gives back all that is not in use. */
void memory_trim(void);

#endif
