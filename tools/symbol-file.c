#include "tools/symbol-file.h"

#include "dwarfgen/notes.h"
#include "dwarfgen/writer.h"
#include "tools/allocate.h"

enum {
	SMALLEST_PAGE = 4096,
	MOST_CLUSTERS = 30000, /* gdb numbers sections with a short. */
	/* Debuggers read a whole unit when they need any of it. */
	UNIT_FUNCTIONS = 512,
	UNIT_FILES = 512,
	/* After a unit's header and its entry's abbreviation, DW_AT_stmt_list comes first. */
	STATEMENT_LIST_OFFSET = 13,
};

struct symbol_file {
	const struct symbol_source *source;
	struct image whole; /* It holds all that the units share. */
	struct part_offsets used;
	struct writer entries, lines;
	ARRAY(Elf64_Shdr) sections;
};

static uint64_t gap_before(const struct symbol_source *source, size_t index)
{
	uint64_t free_page = align_up(function_end(&source->functions[index - 1]), SMALLEST_PAGE);
	uint64_t start = source->functions[index].start;

	if (source->is_embedded[index] != source->is_embedded[index - 1])
		return UINT64_MAX;
	return start > free_page ? start - free_page : 0;
}

/* A gap with a whole page in it ends a cluster, unless that would make too many. */
static uint64_t find_least_gap(const struct symbol_source *source)
{
	for (uint64_t least = SMALLEST_PAGE; least; least *= 2) {
		size_t clusters = 1;

		for (size_t i = 1; i < source->count; i++)
			clusters += gap_before(source, i) >= least;
		if (clusters <= MOST_CLUSTERS)
			return least;
	}
	return 0;
}

static bool is_shared(enum part part)
{
	return part != PART_ENTRIES && part != PART_LINES;
}

/* Returns where the unit that starts at first ends, at the latest at limit. */
static size_t measure_unit(const struct function *functions, size_t first, size_t limit,
			   struct capacity *capacity)
{
	struct capacity_meter meter = {0};
	size_t end = first;

	do
		capacity_measure(&meter, &functions[end++]);
	while (end < limit && end - first < UNIT_FUNCTIONS &&
	       meter.total.files + function_note(&functions[end])->inline_count < UNIT_FILES);
	*capacity = meter.total;
	return end;
}

/* Has the unit's image go on in the shared sections, where the unit before it stopped. */
static void share_sections(struct image *unit, struct symbol_file *file, size_t first)
{
	FOR_EACH_PART (part) {
		if (!is_shared(part))
			continue;
		unit->table.parts[part] = file->whole.table.parts[part];
		unit->table.offsets[0].of[part] = file->used.of[part];
	}
	unit->symbols = file->whole.symbols + first;
	unit->files.strings = file->whole.files.strings;
	unit->files.strings_size = file->whole.files.strings_size;
}

static void write_unit(struct symbol_file *file, size_t first, struct capacity capacity)
{
	const struct function *functions = file->source->functions + first;
	struct relocation relocation;
	struct image unit;

	FOR_EACH_PART (part)
		capacity.parts[part] *= !is_shared(part);
	image_init(&unit, allocate(image_footprint(&capacity), 1), &capacity, file->source->target,
		   functions->start, function_end(&functions[capacity.functions - 1]));
	share_sections(&unit, file, first);
	for (size_t i = 0; i < capacity.functions; i++) {
		relocation_init(&relocation, &functions[i], &unit);
		image_append(&unit, &relocation);
		unit.symbols[i].st_shndx = file->sections.count - 1;
	}
	file->used = unit.table.offsets[unit.count];
	file->whole.files.strings_size = unit.files.strings_size;

	uint8_t *entries = unit.table.parts[PART_ENTRIES];

	store_u32(entries + STATEMENT_LIST_OFFSET, file->lines.size);
	writer_bytes(&file->entries, entries, sizeof(uint32_t) + load_u32(entries));
	writer_bytes(&file->lines, unit.table.parts[PART_LINES], file->used.of[PART_LINES]);
	free(unit.bytes);
}

static Elf64_Shdr *section_named(struct symbol_file *file, const char *name)
{
	const char *names = (const char *)file->whole.table.parts[PART_STRINGS];
	Elf64_Shdr *section = file->sections.items;

	while (strcmp(names + section->sh_name, name) != 0)
		section++;
	return section;
}

static void write_cluster(struct symbol_file *file, size_t first, size_t end)
{
	const struct function *functions = file->source->functions;
	Elf64_Shdr text = *section_named(file, ".text");
	struct capacity capacity;

	text.sh_addr = functions[first].start;
	text.sh_size = function_end(&functions[end - 1]) - text.sh_addr;
	/* Unless it is writable, lldb takes the code from this file, as zeros. */
	text.sh_flags = SHF_ALLOC | SHF_EXECINSTR | SHF_WRITE;
	/* lldb would lose the names of all native code after a section that lies inside another.
	 * gdb finds names and unwind rules without one. */
	if (file->source->is_embedded[first])
		text.sh_flags = 0;
	ARRAY_PUSH(&file->sections, text);
	while (first < end) {
		size_t next = measure_unit(functions, first, end, &capacity);

		write_unit(file, first, capacity);
		first = next;
	}
}

static void init_whole(struct symbol_file *file)
{
	const struct symbol_source *source = file->source;
	struct capacity total = {0};

	/* Any function may open a unit, which then has its own copy of each file name. */
	for (const struct function *at = source->functions; at < source->functions + source->count;
	     at++) {
		const struct function_note *note = function_note(at);

		for (uint32_t id = 0; id <= note->inline_count; id++)
			if (note_file(note, id) != NO_FILE)
				total.file_bytes += at->files[note_file(note, id)].size;
		FOR_EACH_PART (part)
			total.parts[part] += is_shared(part) ? function_part_size(at, part) : 0;
	}
	total.functions = source->count;
	image_init(&file->whole, allocate(image_footprint(&total), 1), &total, source->target, 0,
		   0);
	file->used = file->whole.table.offsets[0];
	for (size_t i = 0; i < ((Elf64_Ehdr *)file->whole.bytes)->e_shnum; i++)
		ARRAY_PUSH(&file->sections, file->whole.sections[i]);
}

static void set_sizes(struct symbol_file *file)
{
	section_named(file, ".text")->sh_flags = 0; /* It only served as the model of the others. */
	section_named(file, ".symtab")->sh_size = (1 + file->source->count) * sizeof(Elf64_Sym);
	section_named(file, ".strtab")->sh_size = file->used.of[PART_STRINGS];
	section_named(file, ".debug_str")->sh_size = file->used.of[PART_STRINGS];
	section_named(file, ".eh_frame")->sh_size = file->used.of[PART_FRAMES];
	section_named(file, ".jitreg.deopt")->sh_size = file->used.of[PART_NOTES];
	section_named(file, ".debug_line_str")->sh_size = file->whole.files.strings_size;
	section_named(file, ".debug_info")->sh_size = file->entries.size;
	section_named(file, ".debug_line")->sh_size = file->lines.size;
}

static const void *section_bytes(struct symbol_file *file, const Elf64_Shdr *section)
{
	if (section == section_named(file, ".debug_info"))
		return file->entries.bytes;
	if (section == section_named(file, ".debug_line"))
		return file->lines.bytes;
	return file->whole.bytes + section->sh_offset;
}

/* The header, the table of sections, and then what each holds. */
static void write_sections(FILE *out, struct symbol_file *file)
{
	static const uint8_t padding[sizeof(uint64_t)];
	Elf64_Ehdr header = *(Elf64_Ehdr *)file->whole.bytes;
	size_t common_count = header.e_shnum;
	const void **contents = allocate(common_count, sizeof *contents);
	uint64_t offset = sizeof header + file->sections.count * sizeof(Elf64_Shdr);

	for (size_t i = 0; i < common_count; i++) {
		Elf64_Shdr *section = &file->sections.items[i];

		if (!section->sh_size)
			continue;
		if (section == section_named(file, ".debug_str")) {
			section->sh_offset = section_named(file, ".strtab")->sh_offset;
			continue;
		}
		contents[i] = section_bytes(file, section);
		section->sh_offset = offset;
		offset += align_up(section->sh_size, sizeof padding);
	}
	header.e_shoff = sizeof header;
	header.e_shnum = file->sections.count;
	fwrite(&header, sizeof header, 1, out);
	fwrite(file->sections.items, sizeof(Elf64_Shdr), file->sections.count, out);
	for (size_t i = 0; i < common_count; i++) {
		size_t size = file->sections.items[i].sh_size;

		if (!contents[i])
			continue;
		fwrite(contents[i], 1, size, out);
		fwrite(padding, 1, align_up(size, sizeof padding) - size, out);
	}
	free(contents);
}

bool symbol_file_write(FILE *out, const struct symbol_source *source)
{
	struct symbol_file file = {.source = source};
	uint64_t least_gap = find_least_gap(source);

	if (!least_gap)
		return false;
	init_whole(&file);
	for (size_t first = 0, end = 1; first < source->count; first = end++) {
		while (end < source->count && gap_before(source, end) < least_gap)
			end++;
		write_cluster(&file, first, end);
	}

	bool fits = !file.entries.error && !file.lines.error &&
		    file.whole.files.strings_size <= WRITER_LIMIT;

	set_sizes(&file);
	if (fits)
		write_sections(out, &file);
	writer_deinit(&file.entries);
	writer_deinit(&file.lines);
	free(file.sections.items);
	free(file.whole.bytes);
	return fits;
}
