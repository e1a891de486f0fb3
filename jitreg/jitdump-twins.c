#include "jitreg/jitdump-twins.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 1024 };

struct first_seen {
	uint64_t code; /* 0 in a free slot. */
	uint64_t description;
};

uint64_t twins_hash(uint64_t hash, const void *bytes, size_t size)
{
	const uint8_t *at = bytes;
	uint64_t lanes[4] = {twins_mix(hash, size), 1, 2, 3}, rest = 0;

	for (; size >= sizeof lanes; size -= sizeof lanes, at += sizeof lanes)
#pragma GCC unroll 4
		for (size_t i = 0; i < COUNT_OF(lanes); i++)
			lanes[i] = twins_mix(lanes[i], load_u64(at + i * sizeof *lanes));
	hash = twins_mix(twins_mix(twins_mix(twins_mix(0, lanes[0]), lanes[1]), lanes[2]),
			 lanes[3]);
	for (; size >= sizeof rest; size -= sizeof rest, at += sizeof rest)
		hash = twins_mix(hash, load_u64(at));
	while (size)
		rest = rest << 8 | at[--size];
	return twins_mix(hash, rest);
}

static size_t first_index(const struct twins *twins, uint64_t code)
{
	return code >> 1 & (twins->capacity - 1);
}

void twins_expect(const struct twins *twins, uint64_t code)
{
	if (twins->slots)
		__builtin_prefetch(&twins->slots[first_index(twins, code)]);
}

static struct first_seen *find_slot(const struct twins *twins, uint64_t code)
{
	size_t index = first_index(twins, code);

	while (twins->slots[index].code && twins->slots[index].code != code)
		index = (index + 1) & (twins->capacity - 1);
	return &twins->slots[index];
}

static bool grow(struct twins *twins)
{
	struct twins larger = {NULL, twins->count, max_u64(2 * twins->capacity, FIRST_CAPACITY)};

	larger.slots = calloc(larger.capacity, sizeof *larger.slots);
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < twins->capacity; i++)
		if (twins->slots[i].code)
			*find_slot(&larger, twins->slots[i].code) = twins->slots[i];
	free(twins->slots);
	*twins = larger;
	return true;
}

bool twins_check(struct twins *twins, uint64_t code, uint64_t description)
{
	if (twins->count >= twins->capacity / 4 * 3 && !grow(twins))
		return true;

	struct first_seen *first = find_slot(twins, code | 1);

	if (!first->code) {
		*first = (struct first_seen){code | 1, description};
		twins->count++;
	}
	return first->description != description;
}

void twins_deinit(struct twins *twins)
{
	free(twins->slots);
	*twins = (struct twins){0};
}
