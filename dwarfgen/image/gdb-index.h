/* The .gdb_index section of an image that holds one function and never changes.
 *
 * With it gdb reads no DWARF at a registration, and starts no thread to index that. */
#ifndef DWARFGEN_IMAGE_GDB_INDEX_H
#define DWARFGEN_IMAGE_GDB_INDEX_H

#include "dwarfgen/image/function.h"

/* 0 if the function must go without. */
size_t gdb_index_size(const struct function *function);

/* section is aligned to 4, and unit_size is the size of .debug_info. */
void gdb_index_write(void *section, const struct function *function, uint64_t unit_size);

#endif
