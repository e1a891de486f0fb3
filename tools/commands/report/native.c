#include "tools/commands/report/native.h"

#include "dwarfgen/base/basics.h"
#include "tools/native/symbols.h"

struct mapped_file {
	struct native_identity identity;
	struct native_symbols *symbols;
};

struct native_range {
	struct address_range range;
	uint64_t file_start; /* Where the file's first byte would be. */
	struct mapped_file *file;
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
	range_tree_deinit(&map->ranges, free);
}

static struct mapped_file *add_file(struct native_map *map, const struct mapping_event *mapping)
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

/* Maps the addresses from start to end, if there are any, as they are in model. */
static void add_range(struct native_map *map, struct native_range model, uint64_t start,
		      uint64_t end)
{
	if (start >= end)
		return;
	model.range = (struct address_range){start, end - start};
	range_tree_insert(&map->ranges, copy_array(&model, 1, sizeof model));
}

void native_map_add(struct native_map *map, const struct mapping_event *mapping)
{
	uint64_t start = mapping->start, end = mapping->end;
	struct native_range *old;

	while (start < end && (old = range_tree_find(&map->ranges, start, end - start))) {
		range_tree_remove(&map->ranges, &old->range);
		add_range(map, *old, old->range.start, start);
		add_range(map, *old, end, old->range.start + old->range.size);
		free(old);
	}
	if (mapping->path)
		add_range(map,
			  (struct native_range){.file_start = start - mapping->file_offset,
						.file = add_file(map, mapping)},
			  start, end);
}

struct native_name native_map_find(struct native_map *map, uint64_t address)
{
	const struct native_range *found = range_tree_find(&map->ranges, address, 1);

	if (!found)
		return (struct native_name){0};

	struct mapped_file *file = found->file;

	if (!file->symbols)
		file->symbols = native_symbols_create(&file->identity, map->debug_folder);
	return (struct native_name){
		file->identity.path,
		native_symbols_find(file->symbols, address - found->file_start)};
}
