/* An image's source files. Each name is stored once, and keeps its number for the image's life. */
#ifndef DWARFGEN_IMAGE_FILES_H
#define DWARFGEN_IMAGE_FILES_H

#include "dwarfgen/base/hash.h"

enum { NO_FILE = 0, FILE_NUMBER_LIMIT = 1 << 14 };

/* Stands for NO_FILE and for each number that is not in use yet. */
#define NO_FILE_NAME "<jit>"

struct file_name {
	const char *text;
	size_t size; /* With the terminator. */
};

static inline uint32_t file_name_hash(const struct file_name *name)
{
	return (uint32_t)hash_bytes(0, name->text, name->size);
}

static inline bool file_names_equal(const struct file_name *a, const struct file_name *b)
{
	return a->size == b->size && !memcmp(a->text, b->text, a->size);
}

struct file_table {
	struct file_name latest; /* Code tends to come from the same file as the code before it. */
	uint16_t latest_number;
	uint32_t count, limit, bucket_mask;
	struct file_name *names;
	uint16_t *buckets; /* Numbers by hash; bucket_mask + 1 of them. */
	char *strings;	   /* .debug_line_str */
	size_t strings_size, strings_limit;
	void *published_size;  /* In the section's header. */
	uint8_t *line_entries; /* The 32-bit string offsets in the line table's header. */
};

/* Numbers files anew, for another line table with room for no more files than the first. */
void file_table_restart(struct file_table *table, uint8_t *line_entries, uint32_t limit);

uint16_t file_table_search(struct file_table *table, const struct file_name *name);

/* The name's number, or NO_FILE. */
static inline uint16_t file_table_find(struct file_table *table, const struct file_name *name)
{
	return file_names_equal(&table->latest, name) ? table->latest_number
						      : file_table_search(table, name);
}

/* The name's number. If it is new, the table must have room. */
uint16_t file_table_add(struct file_table *table, const struct file_name *name);

/* Translates one function's file numbers to another table's, adding names as they come up. */
struct file_map {
	const struct file_name *from;
	struct file_table *to;
	struct file_pair {
		uint16_t from, to;
	} recent[8];
};

static inline struct file_pair *file_map_recent(struct file_map *map, uint16_t number)
{
	return &map->recent[number % COUNT_OF(map->recent)];
}

static inline uint16_t file_map_number(struct file_map *map, uint16_t number)
{
	struct file_pair *pair = file_map_recent(map, number);

	if (UNLIKELY(pair->from != number))
		*pair = (struct file_pair){
			number,
			number == NO_FILE ? NO_FILE : file_table_add(map->to, &map->from[number])};
	return pair->to;
}

#endif
