#include "tools/report-native.h"

#include "dwarfgen/basics.h"
#include "tools/native-symbols.h"

struct mapped_file {
	struct native_identity identity;
	struct native_symbols *symbols;
};

struct native_range {
	uint64_t start, end, file_offset;
	struct mapped_file *file; /* NULL where memory has been unmapped. */
};

void native_map_init(struct native_map *map, const char *debug_folder)
{
	*map = (struct native_map){.debug_folder = debug_folder,
				   .files.value_size = sizeof(struct mapped_file)};
}

void native_map_deinit(struct native_map *map)
{
	for (uint32_t i = 0; i < intern_count(&map->files); i++)
		native_symbols_destroy(
			((struct mapped_file *)intern_value(&map->files, i))->symbols);
	intern_deinit(&map->files);
	free(map->ranges.items);
}

static struct mapped_file *add_file(struct native_map *map, const struct report_mapping *mapping)
{
	size_t path_size = strlen(mapping->path) + 1, size = path_size + mapping->build_id_size;
	char *key = allocate(size, 1);

	memcpy(key, mapping->path, path_size);
	if (mapping->build_id_size)
		memcpy(key + path_size, mapping->build_id, mapping->build_id_size);

	uint32_t number = intern(&map->files, key, size);
	struct mapped_file *file = intern_value(&map->files, number);
	struct native_identity *identity = &file->identity;

	free(key);
	if (!identity->path) {
		identity->path = intern_key(&map->files, number);
		identity->build_id.bytes = (const uint8_t *)identity->path + path_size;
		identity->build_id.size = mapping->build_id_size;
		identity->time = mapping->time;
	}
	identity->mapped_size = max_u64(identity->mapped_size,
					mapping->file_offset + mapping->end - mapping->start);
	return file;
}

void native_map_add(struct native_map *map, const struct report_mapping *mapping)
{
	size_t kept = 0;

	/* A library that is loaded again and again must not lengthen the list. */
	for (size_t i = 0; i < map->ranges.count; i++)
		if (map->ranges.items[i].start < mapping->start ||
		    map->ranges.items[i].end > mapping->end)
			map->ranges.items[kept++] = map->ranges.items[i];
	map->ranges.count = kept;
	ARRAY_PUSH(&map->ranges,
		   (struct native_range){mapping->start, mapping->end, mapping->file_offset,
					 mapping->path ? add_file(map, mapping) : NULL});
}

struct native_name native_map_find(struct native_map *map, uint64_t address)
{
	for (size_t i = map->ranges.count; i--;) {
		const struct native_range *range = &map->ranges.items[i];
		struct mapped_file *file = range->file;

		if (address < range->start || address >= range->end)
			continue;
		if (!file)
			break;
		if (!file->symbols)
			file->symbols = native_symbols_create(&file->identity, map->debug_folder);
		return (struct native_name){
			file->identity.path,
			native_symbols_find(file->symbols,
					    address - range->start + range->file_offset),
		};
	}
	return (struct native_name){0};
}
