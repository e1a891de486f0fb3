#include "dwarfgen/base/hash.h"

enum { LANES = 4, WORD = sizeof(uint64_t), BLOCK = LANES * WORD };

/* In lanes, so that the multiplications overlap. */
static uint64_t hash_blocks(uint64_t hash, const uint8_t *at, size_t count)
{
	uint64_t lanes[LANES] = {hash, 1, 2, 3};

	for (; count; count--, at += BLOCK)
#pragma GCC unroll 4
		for (size_t i = 0; i < LANES; i++)
			lanes[i] = hash_word(lanes[i], load_u64(at + i * WORD));
	hash = 0;
	for (size_t i = 0; i < LANES; i++)
		hash = hash_word(hash, lanes[i]);
	return hash;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const uint8_t *at = bytes;
	uint64_t rest = 0;

	hash = hash_word(hash, size);
	if (size >= BLOCK) {
		hash = hash_blocks(hash, at, size / BLOCK);
		at += size - size % BLOCK;
		size %= BLOCK;
	}
	for (; size >= WORD; size -= WORD, at += WORD)
		hash = hash_word(hash, load_u64(at));
	while (size)
		rest = rest << 8 | at[--size];
	return hash_word(hash_word(hash, rest), 0);
}
