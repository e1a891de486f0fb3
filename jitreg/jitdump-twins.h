/* Finds functions whose bytes an earlier, different function has had. Some versions of perf make a
 * build id from the bytes alone, and would show both under one name. */
#ifndef JITREG_JITDUMP_TWINS_H
#define JITREG_JITDUMP_TWINS_H

#include "dwarfgen/basics.h"

struct twins {
	uint64_t *slots;
	size_t count, capacity;
};

static inline uint64_t twins_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t twins_hash(uint64_t hash, const void *bytes, size_t size);

/* Fetches what twins_check() will need into the cache. */
void twins_expect(const struct twins *twins, uint64_t code);

/* Both arguments are hashes. Also true if there is no memory to remember the function in. */
bool twins_check(struct twins *twins, uint64_t code, uint64_t description);
void twins_deinit(struct twins *twins);

#endif
