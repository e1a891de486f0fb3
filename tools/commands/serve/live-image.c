#include "tools/commands/serve/live-image.h"

#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/abbreviations.h"
#include "dwarfgen/image/lines.h"
#include "tools/target/elf-facts.h"

#include <errno.h>

static const char *const part_names[PART_COUNT] = {
	[PART_STRINGS] = ".strtab",	      [PART_FRAMES] = ".eh_frame",
	[PART_ENTRIES] = ".debug_info",	      [PART_LINES] = ".debug_line",
	[PART_NOTES] = ".jitreg.deopt",	      [PART_RANGES] = ".debug_rnglists",
	[PART_LOCATIONS] = ".debug_loclists",
};

/* Slices are adjusted by the layout of entries that this build has. */
static int check_layout(const struct live_image *image, struct problem *problem)
{
	struct reader in;

	if (image_section(&image->reader, ".debug_abbrev", &in, problem))
		return -EINVAL;
	for (int dialect = 0; dialect < DIALECT_COUNT; dialect++)
		if (reader_left(&in) == abbreviations_size[dialect] &&
		    memcmp(in.at, abbreviation_tables, abbreviations_size[dialect] - 1) == 0)
			return 0;
	return refuse(problem, ENOTSUP, "is from another version of libjitreg");
}

static int read_files(struct live_image *image, struct problem *problem)
{
	struct reader lines;
	struct reader names;

	if (image_section(&image->reader, ".debug_line", &lines, problem) ||
	    image_section(&image->reader, ".debug_line_str", &names, problem))
		return -EINVAL;
	if (!lines_head_is_whole(lines) || !reader_left(&names) || names.end[-1])
		return refuse(problem, EINVAL, "has a damaged table of files");
	image->files = allocate(FILE_NUMBER_LIMIT, sizeof *image->files);
	/* The files end the table's head, which the first function's lines follow. */
	for (uint32_t i = 0; i < FILE_NUMBER_LIMIT &&
			     lines_head_size(i + 1) <= image->table.offsets[0].of[PART_LINES] &&
			     lines_head_size(i + 1) <= reader_left(&lines);
	     i++) {
		uint32_t offset = load_u32(lines.at + lines_head_size(i));
		const char *text =
			(const char *)names.at + min_u64(offset, reader_left(&names) - 1);

		image->files[i] = (struct file_name){text, strlen(text) + 1};
	}
	return 0;
}

static bool slices_fit(const struct function *function, const size_t *sizes)
{
	FOR_EACH_PART (part)
		if (function_part_size(function, part) &&
		    (uint64_t)function_part_offset(function, part) +
				    function_part_size(function, part) >
			    sizes[part])
			return false;
	return function_part_size(function, PART_ENTRIES) >= sizeof(struct function_entry) &&
	       function_part_size(function, PART_NOTES) >= sizeof(struct function_note);
}

static int list_functions(struct live_image *image, struct reader symbols, struct problem *problem)
{
	size_t sizes[PART_COUNT] = {0};
	Elf64_Sym symbol;
	struct reader in;

	FOR_EACH_PART (part) {
		if (image_section(&image->reader, part_names[part], &in, problem))
			continue;
		image->table.parts[part] = (uint8_t *)in.at;
		sizes[part] = reader_left(&in);
	}
	for (uint32_t i = 0; (i + 2) * sizeof symbol <= reader_left(&symbols); i++) {
		memcpy(&symbol, symbols.at + (i + 1) * sizeof symbol, sizeof symbol);

		struct function function = {&image->table,
					    image->files,
					    symbol.st_value,
					    symbol.st_value,
					    (uint32_t)symbol.st_size,
					    i};

		/* The program may have stopped while one was being added or erased. */
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && slices_fit(&function, sizes) &&
		    *function_part(&function, PART_ENTRIES) != ABBREV_FILLER)
			ARRAY_PUSH(&image->functions, function);
	}
	ARRAY_SORT_BY(&image->functions, start);
	return 0;
}

int live_image_init(struct live_image *image, struct memory *memory, uint64_t address,
		    uint64_t size, uint64_t slices, struct problem *problem)
{
	struct reader symbols;

	*image = (struct live_image){0};
	if (!size || size > 8 * (uint64_t)WRITER_LIMIT)
		return refuse(problem, EINVAL, "claims %llu bytes", (unsigned long long)size);
	image->bytes = allocate(size, 1);
	if (!memory_read(memory, address, image->bytes, size))
		return refuse(problem, EFAULT, "cannot be read");
	if (image_reader_init(&image->reader, image->bytes, size, problem) ||
	    check_layout(image, problem) ||
	    image_section(&image->reader, ".symtab", &symbols, problem))
		return -EINVAL;

	Elf_Scn *text = elf_section_named(image->reader.elf, ".text");
	size_t rows = max_u64(reader_left(&symbols) / sizeof(Elf64_Sym), 1);

	image->start = text ? elf64_getshdr(text)->sh_addr : 0;
	image->table.offsets = allocate(rows, sizeof *image->table.offsets);
	if (!memory_read(memory, slices, image->table.offsets, rows * sizeof *image->table.offsets))
		return refuse(problem, EFAULT, "has a table of slices that cannot be read");
	return read_files(image, problem) ?: list_functions(image, symbols, problem);
}

void live_image_deinit(struct live_image *image)
{
	image_reader_deinit(&image->reader);
	free(image->functions.items);
	free(image->table.offsets);
	free(image->files);
	free(image->bytes);
}
