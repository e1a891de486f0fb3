#include "dwarfgen/files.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

struct file_name file_name_of(const char *text)
{
	size_t size = strlen(text) + 1;
	uint64_t hash = size;
	uint64_t last = 0;

	for (size_t i = 0; i + sizeof last < size; i += sizeof last)
		hash = mix(hash, load_u64(text + i));
	if (size >= sizeof last)
		last = load_u64(text + size - sizeof last);
	else
		for (size_t i = 0; i < size; i++)
			last = last << 8 | (uint8_t)text[i];
	return (struct file_name){text, (uint32_t)size, (uint32_t)mix(mix(hash, last), 0)};
}

uint16_t file_table_add(struct file_table *table, const struct file_name *name)
{
	uint32_t bucket = name->hash & table->bucket_mask;

	for (; table->buckets[bucket] != NO_FILE; bucket = (bucket + 1) & table->bucket_mask)
		if (file_names_equal(&table->names[table->buckets[bucket]], name))
			return table->buckets[bucket];

	uint64_t offset = load_u64(table->strings_size);

	if (table->count == table->limit || name->size > table->strings_limit - offset)
		return NO_FILE;

	uint16_t number = (uint16_t)table->count++;

	table->names[number] = *name;
	table->names[number].text = memcpy(table->strings + offset, name->text, name->size);
	table->buckets[bucket] = number;
	publish_u64(table->strings_size, offset + name->size);
	store_u32(table->line_entries + number * sizeof(uint32_t), (uint32_t)offset);
	return number;
}
