#include "dwarfgen/image/files.h"

/* The name's bucket, or the empty one where it belongs. */
static uint16_t *find_bucket(const struct file_table *table, const struct file_name *name)
{
	uint32_t bucket = file_name_hash(name) & table->bucket_mask;

	while (table->buckets[bucket] != NO_FILE &&
	       !file_names_equal(&table->names[table->buckets[bucket]], name))
		bucket = (bucket + 1) & table->bucket_mask;
	return &table->buckets[bucket];
}

static uint16_t make_latest(struct file_table *table, uint16_t number)
{
	table->latest = table->names[number];
	table->latest_number = number;
	return number;
}

uint16_t file_table_search(struct file_table *table, const struct file_name *name)
{
	uint16_t number = *find_bucket(table, name);

	return number == NO_FILE ? NO_FILE : make_latest(table, number);
}

uint16_t file_table_add(struct file_table *table, const struct file_name *name)
{
	if (file_names_equal(&table->latest, name))
		return table->latest_number;

	uint16_t *bucket = find_bucket(table, name);
	size_t offset = table->strings_size;

	if (*bucket == NO_FILE) {
		*bucket = (uint16_t)table->count++;
		table->names[*bucket].text =
			memcpy(table->strings + offset, name->text, name->size);
		table->names[*bucket].size = name->size;
		table->strings_size += name->size;
		publish_u64(table->published_size, table->strings_size);
		store_u32(table->line_entries + *bucket * sizeof(uint32_t), (uint32_t)offset);
	}
	return make_latest(table, *bucket);
}

void file_table_restart(struct file_table *table, uint8_t *line_entries, uint32_t limit)
{
	memset(table->buckets, NO_FILE, (table->bucket_mask + 1) * sizeof *table->buckets);
	table->latest = (struct file_name){0};
	table->line_entries = line_entries;
	table->count = 1;
	table->limit = limit;
}
