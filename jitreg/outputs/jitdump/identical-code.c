#include "jitreg/outputs/jitdump/identical-code.h"

#include <stdlib.h>

/* The table takes 2 MiB at most, however many functions come and go. */
enum { FIRST_CAPACITY = 1024, LARGEST_CAPACITY = 1 << 18 };

/* A slot is 0, or the hash of the code with that of its first description in the low bits. */
enum { DESCRIPTION_BITS = 20 };

static size_t first_index(const struct twins *twins, uint64_t code)
{
	return code >> DESCRIPTION_BITS & (twins->capacity - 1);
}

void twins_expect(const struct twins *twins, uint64_t code)
{
	if (twins->slots)
		__builtin_prefetch(&twins->slots[first_index(twins, code)]);
}

static uint64_t *find_slot(const struct twins *twins, uint64_t code)
{
	size_t index = first_index(twins, code);

	while (twins->slots[index] && (twins->slots[index] ^ code) >> DESCRIPTION_BITS)
		index = (index + 1) & (twins->capacity - 1);
	return &twins->slots[index];
}

static bool grow(struct twins *twins)
{
	struct twins larger = {NULL, twins->count, max_u64(2 * twins->capacity, FIRST_CAPACITY)};

	if (larger.capacity <= LARGEST_CAPACITY)
		larger.slots = malloc(larger.capacity * sizeof *larger.slots);
	if (!larger.slots)
		return false;
	/* Fresh pages that were read first would each fault twice. */
	explicit_bzero(larger.slots, larger.capacity * sizeof *larger.slots);
	for (size_t i = 0; i < twins->capacity; i++)
		if (twins->slots[i])
			*find_slot(&larger, twins->slots[i]) = twins->slots[i];
	free(twins->slots);
	*twins = larger;
	return true;
}

bool twins_check(struct twins *twins, uint64_t code, uint64_t description)
{
	bool has_room = twins->count < twins->capacity / 2 || grow(twins);

	if (!twins->slots)
		return true;

	uint64_t both = code >> DESCRIPTION_BITS << DESCRIPTION_BITS |
			description >> (64 - DESCRIPTION_BITS);
	uint64_t *first = find_slot(twins, code);

	if (!*first && has_room) {
		*first = both;
		twins->count++;
	}
	return *first != both;
}

void twins_deinit(struct twins *twins)
{
	free(twins->slots);
	*twins = (struct twins){0};
}
