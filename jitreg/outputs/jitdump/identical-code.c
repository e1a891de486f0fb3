#include "jitreg/outputs/jitdump/identical-code.h"

#include <stdlib.h>

/* The table takes 2 MiB at most, however many functions come and go. */
enum { FIRST_CAPACITY = 1024, LARGEST_CAPACITY = 1 << 18 };

/* A slot is 0, or the hash of the code with that of its first description in the low bits. */
enum { DESCRIPTION_BITS = 20 };

static size_t first_index(const struct seen_code *seen, uint64_t code)
{
	return code >> DESCRIPTION_BITS & (seen->capacity - 1);
}

void seen_code_prefetch(const struct seen_code *seen, uint64_t code)
{
	if (seen->slots)
		__builtin_prefetch(&seen->slots[first_index(seen, code)]);
}

static uint64_t *find_slot(const struct seen_code *seen, uint64_t code)
{
	size_t index = first_index(seen, code);

	while (seen->slots[index] && (seen->slots[index] ^ code) >> DESCRIPTION_BITS)
		index = (index + 1) & (seen->capacity - 1);
	return &seen->slots[index];
}

static bool grow(struct seen_code *seen)
{
	struct seen_code larger = {NULL, seen->count, max_u64(2 * seen->capacity, FIRST_CAPACITY)};

	if (larger.capacity <= LARGEST_CAPACITY)
		larger.slots = malloc(larger.capacity * sizeof *larger.slots);
	if (!larger.slots)
		return false;
	/* Fresh pages that were read first would each fault twice. */
	explicit_bzero(larger.slots, larger.capacity * sizeof *larger.slots);
	for (size_t i = 0; i < seen->capacity; i++)
		if (seen->slots[i])
			*find_slot(&larger, seen->slots[i]) = seen->slots[i];
	free(seen->slots);
	*seen = larger;
	return true;
}

bool is_identical_to_other_code(struct seen_code *seen, uint64_t code, uint64_t description)
{
	bool has_room = seen->count < seen->capacity / 2 || grow(seen);

	if (!seen->slots)
		return true;

	uint64_t both = code >> DESCRIPTION_BITS << DESCRIPTION_BITS |
			description >> (64 - DESCRIPTION_BITS);
	uint64_t *first = find_slot(seen, code);

	if (!*first && has_room) {
		*first = both;
		seen->count++;
	}
	return *first != both;
}

void seen_code_deinit(struct seen_code *seen)
{
	free(seen->slots);
	*seen = (struct seen_code){0};
}
