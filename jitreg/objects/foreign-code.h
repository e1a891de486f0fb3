/* Finds another JIT's function for a walk, straight from that JIT's object.
 *
 * It works on a fresh copy of the symbols and rules, so nothing is stale and nothing is shared.
 * Async-signal-safe. */
#ifndef JITREG_OBJECTS_FOREIGN_CODE_H
#define JITREG_OBJECTS_FOREIGN_CODE_H

#include "dwarfgen/cfi/read.h"

struct foreign_code {
	uint64_t start, size;
	const char *name;
	struct cfi_section frames;

	void *copy;
	size_t copy_size;
	uint64_t copy_hash, signal_mask;
};

/* Signals are blocked from a success until the close, so that no handler can leak the copy. */
bool foreign_code_open(struct foreign_code *code, uint64_t address);
void foreign_code_close(struct foreign_code *code);

/* Says that the profiler has a copy of each object from this entry of a list on. 0 for none. */
void foreign_code_skip_from(unsigned descriptor, uint64_t entry);

#endif
