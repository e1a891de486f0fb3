/* Finds functions whose bytes an earlier, different function has had. Some versions of perf make a
 * build id from the bytes alone, and would show both under one name. */
#ifndef JITREG_OUTPUTS_JITDUMP_IDENTICAL_CODE_H
#define JITREG_OUTPUTS_JITDUMP_IDENTICAL_CODE_H

#include "dwarfgen/base/basics.h"

struct seen_code {
	uint64_t *slots;
	size_t count, capacity;
};

/* Fetches what is_identical_to_other_code() will need into the cache. */
void seen_code_prefetch(const struct seen_code *seen, uint64_t code);

/* Both arguments are hashes. Also true if there is no room to remember the function in. */
bool is_identical_to_other_code(struct seen_code *seen, uint64_t code, uint64_t description);
void seen_code_deinit(struct seen_code *seen);

#endif
