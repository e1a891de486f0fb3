/* A quick hash for tables and for telling things apart. Async-signal-safe. */
#ifndef DWARFGEN_BASE_HASH_H
#define DWARFGEN_BASE_HASH_H

#include "dwarfgen/base/basics.h"

#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * HASH_MULTIPLIER;
	return hash ^ hash >> 32;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

static inline uint64_t hash_string(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, strlen(text));
}

#endif
