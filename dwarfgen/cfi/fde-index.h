/* The FDEs of modules' whole sections in order of address, so that the functions of one batch do
 * not each read all of them. */
#ifndef DWARFGEN_CFI_FDE_INDEX_H
#define DWARFGEN_CFI_FDE_INDEX_H

#include "dwarfgen/cfi/read.h"

struct indexed_fde {
	uint64_t start;
	uint64_t reach; /* The highest end of this FDE and those before it. */
	size_t record;	/* Its offset in the section. */
};

struct fde_choice {
	const struct indexed_fde *at, *end;
};

/* A tree of sections, which starts as NULL. Their bytes must not change while it lasts. */
struct fde_index;

/* Chooses FDEs among which are all that overlap the range. False if the section has to be read
 * instead: it is damaged, has too few FDEs, or memory is lacking. */
bool fde_index_choose(struct fde_index **indexes, const struct cfi_section *section, uint64_t start,
		      uint64_t end, struct fde_choice *choice);
void fde_index_destroy(struct fde_index *indexes);

#endif
