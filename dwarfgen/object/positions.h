/* Turns an object's rows and scopes into the positions and inlined calls of its functions. */
#ifndef DWARFGEN_OBJECT_POSITIONS_H
#define DWARFGEN_OBJECT_POSITIONS_H

#include "dwarfgen/object/dwarf.h"
#include "jitreg/jitreg.h"

/* It starts as zeros, but for dwarf. */
struct position_finder {
	const struct object_dwarf *dwarf;
	size_t next_row, next_range;
	struct writer open_ranges; /* Indexes of those around the address, the innermost last. */
	struct writer ids;	   /* For each scope, what it has become. */
	struct writer positions, inlines;
	uint32_t chain[SCOPE_DEPTH_LIMIT];
};

/* Adds what the DWARF says to a description that has its range and its symbol's name. They come in
 * order of address, and each lasts until the next call. False if out of memory. */
bool position_finder_describe(struct position_finder *finder, struct jitreg_code *code);
void position_finder_deinit(struct position_finder *finder);

#endif
