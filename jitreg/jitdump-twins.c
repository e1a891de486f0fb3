#include "jitreg/jitdump-twins.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 1024 };

struct first_seen {
	uint64_t code; /* 0 in a free slot. */
	uint64_t description;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t twins_hash(uint64_t hash, const void *bytes, size_t size)
{
	const uint8_t *at = bytes;
	uint64_t rest = 0;

	hash = mix(hash, size);
	for (; size >= sizeof rest; size -= sizeof rest, at += sizeof rest)
		hash = mix(hash, load_u64(at));
	while (size)
		rest = rest << 8 | at[--size];
	return mix(hash, rest);
}

static struct first_seen *find_slot(const struct twins *twins, uint64_t code)
{
	size_t index = code >> 1 & (twins->capacity - 1);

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
