#include "dwarfgen/image/image.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/cfi/write.h"
#include "dwarfgen/image/abbreviations.h"
#include "dwarfgen/image/entries/entries.h"
#include "dwarfgen/image/gdb-index.h"
#include "dwarfgen/image/lines.h"
#include "dwarfgen/image/sections.h"

struct PACKED list_unit_header {
	uint32_t unit_length;
	uint16_t version;
	uint8_t address_size, segment_selector_size;
	uint32_t offset_entry_count;
};

/* Where everything goes, counted from the ELF header. Bookkeeping follows the object. */
struct layout {
	uint16_t section_count;
	uint32_t file_count, bucket_count;
	size_t offsets[SECTION_COUNT], sizes[SECTION_COUNT];
	size_t gdb_index, object_size, file_names, part_offsets, buckets, end;
};

/* What comes before the first function of a part. */
static size_t part_head_size(enum part part, uint32_t file_count)
{
	static const uint8_t sizes[PART_COUNT] = {
		[PART_STRINGS] = sizeof section_names,
		[PART_FRAMES] = CFI_COMMON_CIE_SIZE,
		[PART_ENTRIES] = ENTRIES_HEAD_SIZE,
		[PART_NOTES] = sizeof(struct notes_header),
		[PART_RANGES] = sizeof(struct list_unit_header),
		[PART_LOCATIONS] = sizeof(struct list_unit_header),
	};

	return part == PART_LINES ? lines_head_size(file_count) : sizes[part];
}

/* NO_FILE has a number too, and a line program starts out in file 1. */
static uint32_t file_count_of(const struct capacity *capacity)
{
	return 1 + (uint32_t)max_u64(capacity->files, 1);
}

static size_t take(size_t *end, size_t size, size_t alignment)
{
	size_t offset = align_up(*end, alignment);

	*end = offset + size;
	return offset;
}

static void lay_out(struct layout *layout, const struct capacity *capacity)
{
	size_t *sizes = layout->sizes;

	layout->section_count = capacity->parts[PART_LOCATIONS] ? SECTION_COUNT
				: capacity->parts[PART_RANGES]	? SECTION_LOCATIONS
								: SECTION_RANGES;
	layout->file_count = file_count_of(capacity);
	layout->bucket_count = 4U << (31 - __builtin_clz(layout->file_count));
	FOR_EACH_PART (part)
		sizes[part_sections[part]] =
			part_head_size(part, layout->file_count) + capacity->parts[part];
	sizes[SECTION_INFO] += ENTRIES_TAIL_SIZE;
	sizes[SECTION_SYMTAB] = (1 + capacity->functions) * sizeof(Elf64_Sym);
	sizes[SECTION_ABBREV] = abbreviations_size[capacity->dialect];
	sizes[SECTION_LINE_STR] = sizeof NO_FILE_NAME + capacity->file_bytes;
	sizes[SECTION_STR] = 0;

	/* A second table of sections lets .text change both its ends at once. */
	size_t tables = capacity->functions > 1 && !capacity->texts ? 2 : 1;
	size_t headers = layout->section_count + (capacity->gdb_index > 0) + capacity->texts;
	size_t end = sizeof(Elf64_Ehdr) + tables * headers * sizeof(Elf64_Shdr);

	for (int section = SECTION_SYMTAB; section < layout->section_count; section++)
		layout->offsets[section] = take(&end, sizes[section], sizeof(uint32_t));
	layout->offsets[SECTION_STR] = layout->offsets[SECTION_STRTAB];
	layout->gdb_index = take(&end, capacity->gdb_index, sizeof(uint32_t));
	layout->object_size = end;
	layout->file_names = take(&end, layout->file_count * sizeof(struct file_name), 8);
	layout->part_offsets =
		take(&end, (1 + capacity->functions) * sizeof(struct part_offsets), 4);
	layout->buckets = take(&end, layout->bucket_count * sizeof(uint16_t), 2);
	layout->end = align_up(end, 8);
}

OUT_OF_LINE size_t image_footprint(const struct capacity *capacity)
{
	struct layout layout;

	lay_out(&layout, capacity);
	return layout.end;
}

size_t image_overhead(void)
{
	enum { MOST_PADDING = (SECTION_COUNT + 4) * sizeof(uint32_t) };

	return image_footprint(&(struct capacity){.functions = 2, .parts[PART_LOCATIONS] = 1}) +
	       MOST_PADDING;
}

static void init_headers(struct image *image, const struct layout *layout,
			 const struct architecture *target)
{
	*(Elf64_Ehdr *)image->bytes = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_DYN, /* lldb takes an ET_EXEC for the program itself. */
		.e_machine = target->elf_machine,
		.e_flags = target->elf_flags,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = layout->section_count,
		.e_shstrndx = SECTION_STRTAB,
	};
	image->sections = memcpy(image->bytes + sizeof(Elf64_Ehdr), blank_sections,
				 layout->section_count * sizeof(Elf64_Shdr));
	for (int section = SECTION_SYMTAB; section < layout->section_count; section++) {
		image->sections[section].sh_offset = layout->offsets[section];
		image->sections[section].sh_size = layout->sizes[section];
	}
	image->symbols =
		memset(image->bytes + layout->offsets[SECTION_SYMTAB], 0, sizeof(Elf64_Sym));
	image->symbols++;
	*(uint8_t *)mempcpy(image->bytes + layout->offsets[SECTION_ABBREV], abbreviation_tables,
			    layout->sizes[SECTION_ABBREV] - 1) = 0;
}

/* Zeros read as empty lists. */
static void init_list_unit(uint8_t *unit, size_t size)
{
	memset(unit, 0, size);
	*(struct list_unit_header *)unit = (struct list_unit_header){
		.unit_length = (uint32_t)(size - sizeof(uint32_t)),
		.version = DWARF_VERSION,
		.address_size = sizeof(uint64_t),
	};
}

static void init_parts(struct image *image, const struct layout *layout,
		       const struct capacity *capacity, const struct architecture *target)
{
	uint8_t **parts = image->table.parts;
	uint8_t cie[2 * CFI_COMMON_CIE_SIZE];
	struct writer out;

	image->table.offsets = (struct part_offsets *)(image->bytes + layout->part_offsets);
	FOR_EACH_PART (part) {
		size_t head = part_head_size(part, layout->file_count);
		bool present = part_sections[part] < layout->section_count;

		parts[part] = image->bytes + (present ? layout->offsets[part_sections[part]] : 0);
		image->table.offsets[0].of[part] = (uint32_t)head;
		image->part_limits[part] = (uint32_t)(head + capacity->parts[part]);
		if (present && part >= PART_RANGES)
			init_list_unit(parts[part], image->part_limits[part]);
	}
	writer_init(&out, cie, sizeof cie);
	cfi_write_common_cie(&out, target);
	memcpy(parts[PART_FRAMES], cie, CFI_COMMON_CIE_SIZE);
	memcpy(parts[PART_STRINGS], &section_names, sizeof section_names);
	memcpy(parts[PART_NOTES], &notes_header, sizeof notes_header);
	entries_init_unit(parts[PART_ENTRIES], (uint32_t)layout->sizes[SECTION_INFO], 0,
			  capacity->dialect);
}

static void init_files(struct image *image, const struct layout *layout)
{
	image->files = (struct file_table){
		.names = (struct file_name *)(image->bytes + layout->file_names),
		.buckets = memset(image->bytes + layout->buckets, NO_FILE,
				  layout->bucket_count * sizeof(uint16_t)),
		.strings = memcpy(image->bytes + layout->offsets[SECTION_LINE_STR], NO_FILE_NAME,
				  sizeof NO_FILE_NAME),
		.strings_limit = layout->sizes[SECTION_LINE_STR],
		.strings_size = sizeof NO_FILE_NAME,
		.published_size = &image->sections[SECTION_LINE_STR].sh_size,
		.line_entries = lines_init_unit(image->table.parts[PART_LINES], layout->file_count),
		.count = 1,
		.limit = layout->file_count,
		.bucket_mask = layout->bucket_count - 1,
	};
	image->sections[SECTION_LINE_STR].sh_size = sizeof NO_FILE_NAME;
}

/* The parts that show a function by growing, each after those that it refers to. */
static inline void publish_sizes(struct image *image, const uint32_t *used)
{
	Elf64_Shdr *sections = image->sections;

	publish_u64(&sections[SECTION_STRTAB].sh_size, used[PART_STRINGS]);
	publish_u64(&sections[SECTION_STR].sh_size, used[PART_STRINGS]);
	publish_u64(&sections[SECTION_FRAMES].sh_size, used[PART_FRAMES]);
	publish_u64(&sections[SECTION_NOTES].sh_size, used[PART_NOTES]);
	publish_u64(&sections[SECTION_SYMTAB].sh_size, (1 + image->count) * sizeof(Elf64_Sym));
	publish_u64(&sections[SECTION_LINE].sh_size, used[PART_LINES]);
	lines_set_unit_size(image->table.parts[PART_LINES], used[PART_LINES]);
}

OUT_OF_LINE void image_init(struct image *image, void *memory, const struct capacity *capacity,
			    const struct architecture *target, uint64_t start, uint64_t end)
{
	struct layout layout;

	lay_out(&layout, capacity);
	image->bytes = memory;
	image->size = layout.object_size;
	image->count = 0;
	image->text_section = SECTION_TEXT;
	image->dialect = (uint8_t)capacity->dialect;
	image->limit = (uint32_t)capacity->functions;
	init_headers(image, &layout, target);
	init_parts(image, &layout, capacity, target);
	init_files(image, &layout);
	if (capacity->gdb_index)
		image->sections[((Elf64_Ehdr *)memory)->e_shnum++] = (Elf64_Shdr){
			NAME(gdb_index),
			.sh_type = SHT_PROGBITS,
			.sh_offset = layout.gdb_index,
			.sh_size = capacity->gdb_index,
		};
	publish_sizes(image, image->table.offsets->of);
	image->sections[SECTION_TEXT].sh_addr = start;
	image_set_range(image, start, end);
}

void image_write_gdb_index(struct image *image, const struct function *function)
{
	const Elf64_Shdr *section = &image->sections[((Elf64_Ehdr *)image->bytes)->e_shnum - 1];

	gdb_index_write(image->bytes + section->sh_offset, function,
			image->sections[SECTION_INFO].sh_size);
}

void image_add_unit_capacity(struct capacity *whole, const struct capacity *unit)
{
	whole->functions += unit->functions;
	whole->files = max_u64(whole->files, unit->files);
	whole->dialect = max_u64(whole->dialect, unit->dialect);
	whole->file_bytes += unit->file_bytes;
	FOR_EACH_PART (part)
		whole->parts[part] += unit->parts[part];
	whole->parts[PART_ENTRIES] += ENTRIES_HEAD_SIZE + ENTRIES_TAIL_SIZE;
	whole->parts[PART_LINES] += lines_head_size(file_count_of(unit));
}

void image_add_text(struct image *image, uint64_t start, uint64_t end, uint64_t flags)
{
	/* The first one stays empty. gdb 18 crashes on a breakpoint if that is called .text. */
	image->sections[SECTION_TEXT].sh_flags = image->sections[SECTION_TEXT].sh_name = 0;
	image->text_section = ((Elf64_Ehdr *)image->bytes)->e_shnum++;
	image->sections[image->text_section] =
		(Elf64_Shdr){NAME(text), .sh_type = SHT_NOBITS, .sh_flags = flags, .sh_addr = start,
			     .sh_size = end - start};
	/* Or lldb takes it for the only code, and drops the DWARF of all that lies below it. */
	if (!(flags & SHF_ALLOC))
		image->sections[image->text_section].sh_name = 0;
}

/* The unit's own parts start anew, behind those of the unit before. */
void image_open_unit(struct image *image, const struct capacity *unit, uint64_t start, uint64_t end)
{
	const Elf64_Shdr *info = &image->sections[SECTION_INFO];
	const Elf64_Shdr *line = &image->sections[SECTION_LINE];
	uint32_t line_offset = image->count ? (uint32_t)line->sh_size : 0;
	uint32_t *used = image->table.offsets[image->count].of;
	uint8_t **parts = image->table.parts;

	parts[PART_ENTRIES] = image->bytes + info->sh_offset + (image->count ? info->sh_size : 0);
	used[PART_ENTRIES] = ENTRIES_HEAD_SIZE;
	image->part_limits[PART_ENTRIES] =
		(uint32_t)(ENTRIES_HEAD_SIZE + unit->parts[PART_ENTRIES]);
	entries_init_unit(parts[PART_ENTRIES], image->part_limits[PART_ENTRIES] + ENTRIES_TAIL_SIZE,
			  line_offset, unit->dialect);
	entries_set_range(parts[PART_ENTRIES], start, end);

	parts[PART_LINES] = image->bytes + line->sh_offset + line_offset;
	used[PART_LINES] = (uint32_t)lines_head_size(file_count_of(unit));
	file_table_restart(&image->files, lines_init_unit(parts[PART_LINES], file_count_of(unit)),
			   file_count_of(unit));
}

static void end_section(struct image *image, enum part part, uint32_t unit_size)
{
	Elf64_Shdr *section = &image->sections[part_sections[part]];

	section->sh_size = (uint64_t)(image->table.parts[part] - image->bytes) + unit_size -
			   section->sh_offset;
}

void image_close_unit(struct image *image)
{
	end_section(image, PART_ENTRIES, image->part_limits[PART_ENTRIES] + ENTRIES_TAIL_SIZE);
	end_section(image, PART_LINES, image->table.offsets[image->count].of[PART_LINES]);
}

OUT_OF_LINE static void switch_section_table(struct image *image, uint64_t start, uint64_t end)
{
	Elf64_Ehdr *header = (Elf64_Ehdr *)image->bytes;
	Elf64_Shdr *first = (Elf64_Shdr *)(header + 1);
	Elf64_Shdr *other = image->sections == first ? first + header->e_shnum : first;

	image->sections = memcpy(other, image->sections, header->e_shnum * sizeof *other);
	image->files.published_size = &other[SECTION_LINE_STR].sh_size;
	other[SECTION_TEXT].sh_addr = start;
	other[SECTION_TEXT].sh_size = end - start;
	publish_u64(&header->e_shoff, (uint64_t)((uint8_t *)other - image->bytes));
}

void image_set_range(struct image *image, uint64_t start, uint64_t end)
{
	if (image->sections[SECTION_TEXT].sh_addr == start)
		publish_u64(&image->sections[SECTION_TEXT].sh_size, end - start);
	else
		switch_section_table(image, start, end);
	entries_set_range(image->table.parts[PART_ENTRIES], start, end);
}

void image_prefetch_end(const struct image *image)
{
	const uint32_t *used = image->table.offsets[image->count].of;

	for (int section = SECTION_SYMTAB; section <= SECTION_LINE; section++)
		__builtin_prefetch(&image->sections[section].sh_size, 1);
	__builtin_prefetch(image->files.latest.text);
	__builtin_prefetch(image->table.parts[PART_LINES], 1);
	__builtin_prefetch(&image->symbols[image->count], 1);
	FOR_EACH_PART (part)
		__builtin_prefetch(image->table.parts[part] + used[part], 1);
}

void image_prefetch_room(const struct image *image)
{
	enum { AHEAD = 64 };
	const uint32_t *used = image->table.offsets[image->count].of;

	__builtin_prefetch((const char *)used + AHEAD + sizeof(struct part_offsets), 1);
	__builtin_prefetch((const char *)&image->symbols[image->count] + AHEAD, 1);
	FOR_EACH_PART (part)
		__builtin_prefetch(image->table.parts[part] + used[part] + AHEAD, 1);
}

static bool has_room_for_files(struct file_table *table, const struct function_note *note,
			       struct file_map *map)
{
	size_t count = table->count;
	size_t size = table->strings_size;

	for (uint32_t id = 0; id <= note->inline_count; id++) {
		uint16_t from = note_file(note, id);
		struct file_pair *pair = file_map_recent(map, from);

		if (from == NO_FILE || pair->from == from)
			continue;

		uint16_t to = file_table_find(table, &map->from[from]);

		if (to != NO_FILE) {
			*pair = (struct file_pair){from, to};
			continue;
		}
		count++;
		size += map->from[from].size;
	}
	return count <= table->limit && size <= table->strings_limit;
}

FLATTEN bool image_has_room(struct image *image, struct relocation *relocation)
{
	const struct function *function = relocation->function;
	const uint32_t *used = image->table.offsets[image->count].of;

	if (image->count == image->limit || function_note(function)->dialect > image->dialect)
		return false;
	FOR_EACH_PART (part)
		if (used[part] + function_part_size(function, part) > image->part_limits[part])
			return false;
	return has_room_for_files(&image->files, function_note(function), &relocation->files);
}

/* memcpy(), without the call for the few bytes that most records have. */
static inline void copy_slice(uint8_t *to, const uint8_t *from, size_t size)
{
	if (size - 16 <= 16) {
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	} else if (size - 8 < 8) {
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else {
		memcpy(to, from, size);
	}
}

/* lldb's `thread until` looks for lines only in the file that names the unit. */
static void name_unit(struct image *image)
{
	entries_set_name(image->table.parts[PART_ENTRIES],
			 load_u32(image->files.line_entries + sizeof(uint32_t)));
}

FLATTEN void image_append(struct image *image, struct relocation *relocation)
{
	const struct function *function = relocation->function;
	const uint32_t *begin = function->table->offsets[function->index].of;
	const uint32_t *end = function->table->offsets[function->index + 1].of;
	const uint32_t *used = image->table.offsets[image->count].of;
	uint32_t *next = image->table.offsets[image->count + 1].of;
	uint8_t **parts = image->table.parts;

	FOR_EACH_PART (part) {
		uint32_t size = end[part] - begin[part];
		uint32_t kept = part == PART_ENTRIES ? FILLER_HEAD_SIZE : 0;
		uint8_t *copy = parts[part] + used[part];

		relocation->shift[part] = used[part] - begin[part];
		next[part] = used[part] + size;
		if (!size)
			continue;
		copy_slice(copy + kept, function->table->parts[part] + begin[part] + kept,
			   size - kept);
	}
	cfi_relocate(parts[PART_FRAMES], used[PART_FRAMES], next[PART_FRAMES] - used[PART_FRAMES],
		     function->start - function->encoded_start);
	notes_relocate((struct function_note *)(parts[PART_NOTES] + used[PART_NOTES]), relocation);
	image->symbols[image->count++] = (Elf64_Sym){
		.st_name = used[PART_STRINGS] + function_symbol_offset(function),
		.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
		.st_shndx = image->text_section,
		.st_value = function->start,
		.st_size = function->size,
	};
	if (next[PART_LINES] != used[PART_LINES])
		lines_relocate(parts[PART_LINES] + used[PART_LINES],
			       next[PART_LINES] - used[PART_LINES], relocation);
	publish_sizes(image, next);
	if (UNLIKELY(used[PART_ENTRIES] == ENTRIES_HEAD_SIZE))
		name_unit(image);
	entries_publish(parts[PART_ENTRIES] + used[PART_ENTRIES],
			image->part_limits[PART_ENTRIES] - next[PART_ENTRIES], relocation);
}

FLATTEN void image_erase(struct image *image, uint32_t index)
{
	static const Elf64_Sym nameless = {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)};
	const uint32_t *begin = image->table.offsets[index].of;
	const uint32_t *end = image->table.offsets[index + 1].of;
	uint8_t **parts = image->table.parts;

	entries_erase(parts[PART_ENTRIES] + begin[PART_ENTRIES],
		      end[PART_ENTRIES] - begin[PART_ENTRIES]);
	lines_erase(parts[PART_LINES] + begin[PART_LINES], end[PART_LINES] - begin[PART_LINES]);
	cfi_erase(parts[PART_FRAMES], begin[PART_FRAMES], end[PART_FRAMES] - begin[PART_FRAMES]);
	publish_u64(&image->symbols[index], load_u64(&nameless));
	publish_u64(&image->symbols[index].st_value, 0);
	publish_u64(&image->symbols[index].st_size, 0);
}

struct capacity image_usage(const struct image *image)
{
	struct capacity usage = {
		.functions = image->count,
		.dialect = image->dialect,
		.files = image->files.count - 1,
		.file_bytes = image->files.strings_size - sizeof NO_FILE_NAME,
	};

	FOR_EACH_PART (part)
		usage.parts[part] = image->table.offsets[image->count].of[part] -
				    image->table.offsets[0].of[part];
	return usage;
}
