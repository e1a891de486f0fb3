/* Finds functions whose bytes an earlier, different function has had. Some versions of perf make a
 * build id from the bytes alone, and would show both under one name. */
#ifndef JITREG_OUTPUTS_JITDUMP_IDENTICAL_CODE_H
#define JITREG_OUTPUTS_JITDUMP_IDENTICAL_CODE_H

#include "dwarfgen/base/basics.h"

struct twins {
	uint64_t *slots;
	size_t count, capacity;
};

/* Fetches what twins_check() will need into the cache. */
void twins_expect(const struct twins *twins, uint64_t code);

/* Both arguments are hashes. Also true if there is no room to remember the function in. */
bool twins_check(struct twins *twins, uint64_t code, uint64_t description);
void twins_deinit(struct twins *twins);

#endif
