#include "tools/commands/report/native.h"

#include "dwarfgen/unwind/frame-index.h"
#include "tools/native/symbol-table.h"
#include "tools/native/symbols.h"
#include "tools/target/elf-facts.h"

struct mapped_file {
	struct native_identity identity;
	const char *debug_folder;
	bool is_open;
	Elf *elf, *debug; /* Either may be NULL. */
	struct native_symbols *symbols;
};

struct native_range {
	struct address_range range;
	uint64_t file_start; /* Where the file's first byte would be. */
	struct mapped_file *file;
	struct cfi_section frames; /* These two from the first look-up of a rule on. */
	struct frame_index index;
};

void native_files_init(struct native_files *files, const char *debug_folder)
{
	*files = (struct native_files){debug_folder, {.value_size = sizeof(struct mapped_file)}};
}

void native_files_deinit(struct native_files *files)
{
	for (uint32_t i = 0; i < intern_count(&files->table); i++) {
		struct mapped_file *file = intern_value(&files->table, i);

		native_symbols_destroy(file->symbols);
		elf_end(file->debug);
		elf_end(file->elf);
	}
	intern_deinit(&files->table);
}

void native_map_deinit(struct native_map *map)
{
	range_tree_deinit(&map->ranges, free);
}

static struct mapped_file *add_file(struct native_files *files, const struct mapping_event *mapping)
{
	size_t path_size = strlen(mapping->path) + 1, size = path_size + mapping->build_id_size;
	char *key = allocate(size, 1);

	memcpy(key, mapping->path, path_size);
	if (mapping->build_id_size)
		memcpy(key + path_size, mapping->build_id, mapping->build_id_size);

	uint32_t number = intern(&files->table, key, size);
	struct mapped_file *file = intern_value(&files->table, number);
	struct native_identity *identity = &file->identity;

	free(key);
	if (!identity->path) {
		identity->path = intern_key(&files->table, number);
		identity->build_id.bytes = (const uint8_t *)identity->path + path_size;
		identity->build_id.size = mapping->build_id_size;
		identity->time = mapping->time;
		file->debug_folder = files->debug_folder;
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

void native_map_add(struct native_map *map, struct native_files *files,
		    const struct mapping_event *mapping)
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
						.file = add_file(files, mapping)},
			  start, end);
}

static struct mapped_file *opened(struct mapped_file *file)
{
	/* A name such as "[kernel]" stands for no file. */
	if (!file->is_open &&
	    (*file->identity.path != '[' || !strcmp(file->identity.path, "[vdso]")))
		file->elf = native_file_open(&file->identity);
	file->is_open = true;
	return file;
}

struct native_name native_map_find(const struct native_map *map, uint64_t address)
{
	const struct native_range *found = range_tree_find(&map->ranges, address, 1);

	if (!found)
		return (struct native_name){0};

	struct mapped_file *file = opened(found->file);
	uint64_t in_file;

	if (!file->elf || !native_file_address(file->elf, address - found->file_start, &in_file))
		return (struct native_name){.path = file->identity.path};
	if (!file->symbols) {
		if (!symbol_table_of(file->elf, SHT_SYMTAB).count)
			file->debug = native_file_open_debug(file->elf, file->identity.path,
							     file->debug_folder);
		file->symbols = native_symbols_of(file->elf, file->debug);
	}
	return (struct native_name){file->identity.path,
				    native_symbols_name(file->symbols, in_file)};
}

static struct reader bytes_from(Elf *elf, uint64_t offset)
{
	size_t size = 0;
	const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;

	return bytes && offset < size ? reader_over(bytes + offset, size - offset)
				      : (struct reader){0};
}

struct reader native_map_bytes(const struct native_map *map, uint64_t address)
{
	const struct native_range *found = range_tree_find(&map->ranges, address, 1);

	return bytes_from(found ? opened(found->file)->elf : NULL,
			  found ? address - found->file_start : 0);
}

static struct cfi_section section_named(Elf *elf, const char *name, uint64_t bias)
{
	const Elf64_Shdr *header = elf64_getshdr(elf_section_named(elf, name));
	struct reader in = bytes_from(header ? elf : NULL, header ? header->sh_offset : 0);

	return in.at ? (struct cfi_section){in.at, min_u64(header->sh_size, reader_left(&in)),
					    bias + header->sh_addr}
		     : (struct cfi_section){0};
}

bool native_map_fde(const struct native_map *map, uint64_t address, struct cfi_fde *fde)
{
	struct native_range *found = range_tree_find(&map->ranges, address, 1);
	Elf *elf = found ? opened(found->file)->elf : NULL;
	uint64_t in_file;

	if (!elf)
		return false;
	if (!found->frames.bytes &&
	    native_file_address(elf, address - found->file_start, &in_file)) {
		struct cfi_section header = section_named(elf, ".eh_frame_hdr", address - in_file);

		found->frames = section_named(elf, ".eh_frame", address - in_file);
		if (!header.size || !frame_index_init(&found->index, &header))
			found->index =
				(struct frame_index){.frames_address = found->frames.address};
	}
	return found->frames.size && frame_index_find(&found->index, &found->frames, address, fde);
}
