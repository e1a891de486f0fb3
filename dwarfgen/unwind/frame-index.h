/* Finds an FDE of a program or library through its .eh_frame_hdr. Async-signal-safe. */
#ifndef DWARFGEN_UNWIND_FRAME_INDEX_H
#define DWARFGEN_UNWIND_FRAME_INDEX_H

#include "dwarfgen/cfi/read.h"

struct PACKED search_entry {
	int32_t start, fde; /* From the start of .eh_frame_hdr. */
};

struct frame_index {
	uint64_t address;	 /* Of .eh_frame_hdr. */
	uint64_t frames_address; /* Of .eh_frame. */
	const uint8_t *entries;
	uint64_t count; /* 0 if it has no table that can be searched. */
};

bool frame_index_init(struct frame_index *index, const struct cfi_section *header);

/* The offset of the only FDE that may cover the address. It needs a table. */
uint64_t frame_index_search(const struct frame_index *index, uint64_t address);

/* frames is the section at index->frames_address. With no table, all of it is read. */
bool frame_index_find(const struct frame_index *index, const struct cfi_section *frames,
		      uint64_t address, struct cfi_fde *fde);

#endif
