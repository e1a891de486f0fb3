#include "tools/native/loaded-modules.h"

#include "tools/native/memory-image.h"
#include "tools/native/source-lines.h"
#include "tools/native/symbols.h"
#include "tools/target/elf-facts.h"

#include <inttypes.h>

static const char vdso_name[] = "[vdso]";

static bool has_path(const struct mapping *mapping, const char *path)
{
	return mapping->path && strcmp(mapping->path, path) == 0;
}

/* A process may load another file from the same path later. The path follows the first space. */
static char *key_of(const struct mapping *mapping, uint64_t place)
{
	return format_string("%" PRIx64 ",%" PRIx64 " %s", place, mapping->inode,
			     mapping->path ?: vdso_name);
}

static struct target_file *file_of(struct loaded_modules *modules, const struct mapping *mapping)
{
	const struct address_space *space = modules->space;
	char *key = key_of(mapping, space->is_core ? 0 : mapping->start);
	uint32_t number;
	bool is_new = intern_new(&modules->files, key, strlen(key), &number);
	struct target_file *file = intern_value(&modules->files, number);
	const struct mapping *first = space->is_core ? space->mappings.items : mapping;

	free(key);
	if (!is_new || !mapping->path)
		return file;
	/* Of a core's mappings of the file, the one with its first page can tell which file it is.
	 */
	while (first < mapping && (first->file_offset || !has_path(first, mapping->path)))
		first++;
	target_file_open(file, space, first, modules->sysroot);
	return file;
}

static bool read_from_file(struct loaded_modules *modules, const struct mapping *mapping,
			   uint64_t offset, void *to, size_t size)
{
	/* What was cut off the end of a core may have differed from the file. */
	if (!mapping->path || mapping->is_cut)
		return false;

	struct reader in = file_of(modules, mapping)->bytes;

	if (!in.at || !reader_take(&in, mapping->file_offset + offset) || size > reader_left(&in))
		return false;
	memcpy(to, in.at, size);
	return true;
}

static bool read_memory(struct memory *memory, uint64_t address, void *to, size_t size)
{
	struct loaded_modules *modules = (struct loaded_modules *)memory;
	const struct address_space *space = modules->space;

	if (!space->is_core)
		return address_space_read_fresh(space, address, to, size);
	for (size_t done = 0, part; done < size; done += part) {
		const struct mapping *mapping = address_space_mapping(space, address + done);

		if (!mapping)
			return false;

		uint64_t offset = address + done - mapping->start;
		bool is_stored = offset < mapping->stored_size;

		part = min_u64(size - done,
			       (is_stored ? mapping->stored_size : mapping->end - mapping->start) -
				       offset);
		if (is_stored ? !address_space_read(space, address + done, (char *)to + done, part)
			      : !read_from_file(modules, mapping, offset, (char *)to + done, part))
			return false;
	}
	return true;
}

static struct cfi_section section_at(const struct loaded_module *module, uint64_t address)
{
	struct reader file = module->file->bytes;
	struct reader in = elf_bytes_at(file, elf_segments_of(file), address - module->bias);

	return (struct cfi_section){in.at, reader_left(&in), address};
}

static void find_frames(struct loaded_module *module, struct elf_segments segments)
{
	for (size_t i = 0; i < segments.count; i++) {
		struct cfi_section header =
			section_at(module, module->bias + segments.items[i].p_vaddr);

		if (segments.items[i].p_type == PT_GNU_EH_FRAME && header.size &&
		    frame_index_init(&module->index, &header)) {
			module->frames = section_at(module, module->index.frames_address);
			return;
		}
	}

	/* A static program may have no index. */
	const Elf64_Shdr *frames = elf64_getshdr(elf_section_named(module->file->elf, ".eh_frame"));

	if (frames) {
		module->frames = section_at(module, module->bias + frames->sh_addr);
		module->frames.size = min_u64(module->frames.size, frames->sh_size);
	}
}

/* Sets where the module lies. False if the mappings are a file that is only being read. */
static bool place_module(struct loaded_module *module, const struct address_space *space,
			 const struct mapping *first, struct elf_segments segments)
{
	const struct mapping *end = space->mappings.items + space->mappings.count;
	bool has_code = false;

	module->start = first->start;
	module->bias = elf_bias(segments, first->start);
	for (const Elf64_Phdr *at = segments.items; at && at < segments.items + segments.count;
	     at++)
		if (at->p_type == PT_LOAD)
			module->end =
				max_u64(module->end, module->bias + at->p_vaddr + at->p_memsz);
	/* If its headers are lost, it is still good to know whose code a frame is in. */
	if (!segments.count)
		for (const struct mapping *at = first; at < end && has_path(at, module->path); at++)
			module->end = at->end;
	for (const struct mapping *at = first; at < end && at->start < module->end; at++) {
		if (at->path && !has_path(at, module->path))
			module->end = at->start;
		else
			has_code |= at->executable;
	}
	return has_code && module->end > module->start;
}

static struct loaded_module *find_module(struct loaded_modules *modules,
					 const struct mapping *first)
{
	const struct address_space *space = modules->space;
	struct loaded_module module = {.path = first->path ?: vdso_name};
	uint64_t page[SMALLEST_PAGE / sizeof(uint64_t)];
	bool has_page = address_space_read_fresh(space, first->start, page, sizeof page);
	struct reader start = has_page	       ? reader_over(page, sizeof page)
			      : space->is_core ? file_of(modules, first)->bytes
					       : (struct reader){0};
	struct elf_segments segments = elf_segments_of(start);

	if ((!segments.count && (start.at || !space->is_core)) ||
	    !place_module(&module, space, first, segments))
		return NULL;

	struct target_file *file = file_of(modules, first);

	if (!file->elf && !file->image)
		memory_image_make(file, space, segments, module.bias);
	module.file = file;
	if (file->elf) {
		module.exported = symbol_table_of(file->elf, SHT_DYNSYM);
		find_frames(&module, segments);
	}
	return copy_array(&module, 1, sizeof module);
}

bool loaded_modules_update(struct loaded_modules *modules)
{
	const struct address_space *space = modules->space;
	bool has_new = false;
	uint64_t end = 0;

	modules->list.count = 0;
	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct mapping *first = &space->mappings.items[i];

		if (first->start < end || first->file_offset || first->shared ||
		    (!first->path && first->start != space->vdso))
			continue;

		char *key = key_of(first, first->start);
		uint32_t number = intern(&modules->known, key, strlen(key));
		struct loaded_module **module = intern_value(&modules->known, number);

		free(key);
		if (!*module && (*module = find_module(modules, first))) {
			(*module)->path = strchr(intern_key(&modules->known, number), ' ') + 1;
			has_new = true;
		}
		if (*module) {
			ARRAY_PUSH(&modules->list, *module);
			end = (*module)->end;
		}
	}
	return has_new;
}

void loaded_modules_init(struct loaded_modules *modules, const struct address_space *space,
			 const char *sysroot, const char *debug_folder)
{
	*modules = (struct loaded_modules){
		.memory.read = read_memory,
		.space = space,
		.sysroot = sysroot,
		.debug_folder = debug_folder,
		.files.value_size = sizeof(struct target_file),
		.known.value_size = sizeof(struct loaded_module *),
	};
	loaded_modules_update(modules);
}

void loaded_modules_deinit(struct loaded_modules *modules)
{
	for (uint32_t i = 0; i < intern_count(&modules->known); i++) {
		struct loaded_module *module =
			*(struct loaded_module **)intern_value(&modules->known, i);

		if (!module)
			continue;
		source_lines_destroy(module->lines);
		native_symbols_destroy(module->symbols);
		elf_end(module->debug);
		free(module);
	}
	for (uint32_t i = 0; i < intern_count(&modules->files); i++)
		target_file_close(intern_value(&modules->files, i));
	intern_deinit(&modules->known);
	intern_deinit(&modules->files);
	free(modules->list.items);
}

/* The kernel leaves the room between a module's segments free, as in aarch64's ld.so, and a JIT's
 * next mapping may go there. Code that was moved to huge pages has no file either. */
static bool is_between_segments(const struct loaded_modules *modules,
				const struct loaded_module *module, uint64_t address)
{
	const struct mapping *mapping = address_space_mapping(modules->space, address);
	struct elf_segments segments = elf_segments_of(module->file->bytes);

	for (size_t i = 0; i < segments.count; i++)
		if (segments.items[i].p_type == PT_LOAD &&
		    address - module->bias - segments.items[i].p_vaddr < segments.items[i].p_memsz)
			return false;
	return segments.count && mapping && !mapping->path;
}

struct loaded_module *loaded_module_at(const struct loaded_modules *modules, uint64_t address)
{
	size_t count = ARRAY_COUNT_BELOW(&modules->list, ->start, address + 1);
	struct loaded_module *module = count ? modules->list.items[count - 1] : NULL;

	return module && address < module->end && !is_between_segments(modules, module, address)
		       ? module
		       : NULL;
}

bool loaded_module_fde(const struct loaded_module *module, uint64_t address, struct cfi_fde *fde)
{
	return module->frames.size &&
	       frame_index_find(&module->index, &module->frames, address, fde);
}

static Elf *debug_file(const struct loaded_modules *modules, struct loaded_module *module)
{
	const struct target_file *file = module->file;

	if (module->has_looked_for_debug || !file->place)
		return module->debug;
	module->has_looked_for_debug = true;

	char *usual = modules->sysroot ? format_string("%s/usr/lib/debug", modules->sysroot)
				       : address_space_path(modules->space, "/usr/lib/debug");

	module->debug =
		native_file_open_debug(file->elf, file->place, modules->debug_folder ?: usual);
	free(usual);
	return module->debug;
}

struct symbol_table loaded_module_table(const struct loaded_modules *modules,
					struct loaded_module *module)
{
	struct symbol_table table = symbol_table_of(module->file->elf, SHT_SYMTAB);

	if (!table.count)
		table = symbol_table_of(debug_file(modules, module), SHT_SYMTAB);
	return table.count ? table : module->exported;
}

struct native_symbols *loaded_module_symbols(const struct loaded_modules *modules,
					     struct loaded_module *module)
{
	if (!module->symbols) {
		loaded_module_table(modules, module);
		module->symbols = native_symbols_of(module->file->elf, module->debug);
	}
	return module->symbols;
}

struct source_lines *loaded_module_lines(const struct loaded_modules *modules,
					 struct loaded_module *module)
{
	if (!module->has_looked_for_lines)
		module->lines = source_lines_create(module->file->elf)
					?: source_lines_create(debug_file(modules, module));
	module->has_looked_for_lines = true;
	return module->lines;
}
