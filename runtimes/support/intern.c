#include "runtimes/support/intern.h"

#include "dwarfgen/base/hash.h"

struct intern_slot {
	uint32_t hash;
	uint32_t number_plus_one; /* 0 in a free slot. */
};

static uint32_t hash_key(const void *key, size_t size)
{
	return (uint32_t)hash_bytes(0, key, size);
}

/* The key's slot, or the free one where it belongs. */
static struct intern_slot *find_slot(const struct intern_table *table, const void *key, size_t size,
				     uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct intern_slot *slot = &table->slots[i & (table->slot_count - 1)];
		uint32_t number = slot->number_plus_one - 1;

		if (number == NOT_INTERNED ||
		    (slot->hash == hash && intern_key_size(table, number) == size &&
		     memcmp(intern_key(table, number), key, size) == 0))
			return slot;
	}
}

static void grow(struct intern_table *table)
{
	size_t count = max_u64(2 * table->slot_count, 64);

	if (count > UINT32_MAX)
		out_of_memory();

	struct intern_slot *slots = allocate(count, sizeof *slots);

	for (size_t i = 0; i < table->slot_count; i++) {
		size_t at = table->slots[i].hash;

		if (!table->slots[i].number_plus_one)
			continue;
		while (slots[at & (count - 1)].number_plus_one)
			at++;
		slots[at & (count - 1)] = table->slots[i];
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
}

static size_t value_offset(size_t key_size)
{
	return align_up(key_size + 1, sizeof(uint64_t));
}

static struct intern_entry *new_entry(struct intern_table *table, size_t key_size)
{
	enum { BLOCK_SIZE = 1 << 16 };
	size_t size =
		align_up(sizeof(struct intern_entry) + value_offset(key_size) + table->value_size,
			 sizeof(uint64_t));

	if (size > table->spare_size) {
		table->spare_size = max_u64(size, BLOCK_SIZE);
		table->spare = allocate(table->spare_size, 1);
		ARRAY_PUSH(&table->blocks, table->spare);
	}
	table->spare += size;
	table->spare_size -= size;
	return (struct intern_entry *)(table->spare - size);
}

void intern_deinit(struct intern_table *table)
{
	for (size_t i = 0; i < table->blocks.count; i++)
		free(table->blocks.items[i]);
	free(table->blocks.items);
	free(table->entries.items);
	free(table->slots);
}

void intern_clear(struct intern_table *table)
{
	intern_deinit(table);
	*table = (struct intern_table){.value_size = table->value_size};
}

uint32_t intern(struct intern_table *table, const void *key, size_t size)
{
	if (2 * table->entries.count >= table->slot_count)
		grow(table);

	uint32_t hash = hash_key(key, size);
	struct intern_slot *slot = find_slot(table, key, size, hash);

	if (!slot->number_plus_one) {
		struct intern_entry *entry = new_entry(table, size);

		entry->key_size = size;
		memcpy(entry->key, key, size);
		ARRAY_PUSH(&table->entries, entry);
		*slot = (struct intern_slot){hash, table->entries.count};
	}
	return slot->number_plus_one - 1;
}

bool intern_new(struct intern_table *table, const void *key, size_t size, uint32_t *number)
{
	uint32_t known = intern_count(table), found = intern(table, key, size);

	if (number)
		*number = found;
	return found == known;
}

uint32_t intern_find(const struct intern_table *table, const void *key, size_t size)
{
	if (!table->slot_count)
		return NOT_INTERNED;
	return find_slot(table, key, size, hash_key(key, size))->number_plus_one - 1;
}

const char *intern_string(struct intern_table *table, const char *text)
{
	return text ? intern_key(table, intern(table, text, strlen(text))) : NULL;
}

void *intern_value(const struct intern_table *table, uint32_t number)
{
	struct intern_entry *entry = table->entries.items[number];

	return entry->key + value_offset(entry->key_size);
}
