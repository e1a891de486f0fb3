/* Finds the debug block of each copy of libjitreg in a target. It needs no symbols and no files. */
#ifndef TOOLS_TARGET_DEBUG_BLOCKS_H
#define TOOLS_TARGET_DEBUG_BLOCKS_H

#include "dwarfgen/formats/debug-block.h"
#include "tools/target/address-space.h"

/* Reads all of the mapping. A block is in the writable data of a program or library. */
void debug_blocks_find(const struct address_space *space, const struct mapping *mapping,
		       void (*visit)(void *context, const struct debug_block *block),
		       void *context);

#endif
