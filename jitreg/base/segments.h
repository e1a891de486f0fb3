/* The program headers of what is loaded, and what those of the program lead to. Async-signal-safe.
 */
#ifndef JITREG_BASE_SEGMENTS_H
#define JITREG_BASE_SEGMENTS_H

#include "dwarfgen/base/basics.h"

#include <elf.h>

struct segments {
	const Elf64_Phdr *at, *end;
};

/* The first of that type, or NULL. */
const Elf64_Phdr *find_segment(struct segments segments, uint32_t type);

struct segments program_segments(void);
uint64_t program_bias(void);

/* The head of the list that the loader keeps for debuggers, or NULL. */
const struct link_map *first_loaded_library(void);

#endif
