/* An image's source files. Each name is stored once, and keeps its number for the image's life. */
#ifndef DWARFGEN_FILES_H
#define DWARFGEN_FILES_H

#include "dwarfgen/basics.h"

enum { NO_FILE = 0, FILE_NUMBER_LIMIT = 1 << 14 };

/* Stands for NO_FILE and for each number that is not in use yet. */
#define NO_FILE_NAME "<jit>"

struct file_name {
	const char *text;
	uint32_t size; /* With the terminator. */
	uint32_t hash;
};

struct file_name file_name_of(const char *text);

static inline bool file_names_equal(const struct file_name *a, const struct file_name *b)
{
	return a->hash == b->hash && a->size == b->size && !memcmp(a->text, b->text, a->size);
}

struct file_table {
	struct file_name *names;
	uint16_t *buckets; /* Numbers by hash; bucket_mask + 1 of them. */
	char *strings;	   /* .debug_line_str */
	uint64_t strings_limit;
	void *strings_size;    /* Its size, in the section header. */
	uint8_t *line_entries; /* The 32-bit string offsets in the line table's header. */
	uint32_t count, limit, bucket_mask;
};

/* The name's number, or NO_FILE if it is new and there is no room. */
uint16_t file_table_add(struct file_table *table, const struct file_name *name);

/* Translates one function's file numbers to another table's. */
struct file_map {
	const struct file_name *from;
	struct file_table *to;
	struct {
		uint16_t from, to;
	} recent[8];
};

/* NO_FILE if there is no room. */
static inline uint16_t file_map_number(struct file_map *map, uint16_t number)
{
	size_t slot = number % COUNT_OF(map->recent);

	if (number == NO_FILE)
		return NO_FILE;
	if (map->recent[slot].from != number) {
		map->recent[slot].from = number;
		map->recent[slot].to = file_table_add(map->to, &map->from[number]);
	}
	return map->recent[slot].to;
}

#endif
