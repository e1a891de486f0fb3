#include "tools/formats/image/reader.h"

#include "dwarfgen/image/description.h"
#include "tools/target/elf-facts.h"

#include <errno.h>
#include <inttypes.h>

int image_section(const struct image_reader *image, const char *name, struct reader *in,
		  struct problem *problem)
{
	Elf_Scn *section = elf_section_named(image->elf, name);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!section)
		return refuse(problem, EINVAL, "has no %s section", name);
	if (!data || !data->d_buf)
		return refuse(problem, EINVAL, "has a damaged %s section", name);
	*in = reader_over(data->d_buf, data->d_size);
	return 0;
}

/* A later version's records may be longer. */
static void take_record(struct reader *in, size_t stored_size, void *record, size_t size)
{
	const uint8_t *bytes = reader_take(in, stored_size);

	if (bytes)
		memcpy(record, bytes, size);
}

static int read_notes_header(struct image_reader *image, struct reader *in, struct problem *problem)
{
	struct notes_header *header = &image->notes;
	struct reader first = *in;

	take_record(&first, sizeof *header, header, sizeof *header);

	bool has_magic = memcmp(header->magic, NOTES_MAGIC, sizeof header->magic) == 0;

	if (has_magic && header->version != NOTES_VERSION)
		return refuse(problem, ENOTSUP,
			      "has version %u of .jitreg.deopt, and this jitreg reads version %d",
			      header->version, NOTES_VERSION);
	if (!has_magic || header->header_size < sizeof *header ||
	    header->function_size < sizeof(struct function_note) ||
	    header->inline_size < sizeof(struct inline_note) ||
	    header->deopt_size < sizeof(struct deopt_note) || !reader_take(in, header->header_size))
		return refuse(problem, EINVAL, "has a damaged header in .jitreg.deopt");
	return 0;
}

struct inline_note image_inline_note(const struct image_reader *image,
				     const struct image_function *function, uint32_t index)
{
	struct inline_note note;

	memcpy(&note, function->inline_notes + (size_t)index * image->notes.inline_size,
	       sizeof note);
	return note;
}

struct deopt_note image_deopt_note(const struct image_reader *image,
				   const struct image_function *function, uint32_t index)
{
	size_t inlines_size = (size_t)function->note.inline_count * image->notes.inline_size;
	struct deopt_note note;

	memcpy(&note,
	       function->inline_notes + inlines_size + (size_t)index * image->notes.deopt_size,
	       sizeof note);
	return note;
}

const char *image_string(const struct image_reader *image, uint32_t offset)
{
	return offset && offset < image->strings_size ? image->strings + offset : NULL;
}

/* text is not the first string. */
static const char *string_before(const struct image_reader *image, const char *text)
{
	const char *end = memrchr(image->strings, '\0', (size_t)(text - 1 - image->strings));

	return end ? end + 1 : NULL;
}

/* A function that was erased keeps its symbol, with no name, and its notes. */
static int read_functions(struct image_reader *image, struct reader symbols, struct reader notes,
			  struct problem *problem)
{
	Elf64_Sym symbol;

	reader_take(&symbols, sizeof symbol);
	ARRAY_RESERVE(&image->functions, reader_left(&symbols) / sizeof symbol);
	while (reader_left(&symbols) >= sizeof symbol) {
		struct image_function function = {0};

		take_record(&symbols, sizeof symbol, &symbol, sizeof symbol);
		take_record(&notes, image->notes.function_size, &function.note,
			    sizeof function.note);
		function.inline_notes = notes.at;
		reader_take(&notes,
			    (uint64_t)function.note.inline_count * image->notes.inline_size +
				    (uint64_t)function.note.deopt_count * image->notes.deopt_size);
		if (notes.failed)
			return refuse(problem, EINVAL, "has fewer notes than its symbols need");
		if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		function.start = symbol.st_value;
		function.size = (uint32_t)symbol.st_size;
		function.name = image_string(image, symbol.st_name);
		if (function.name && function.note.has_linkage_name) {
			function.linkage_name = function.name;
			function.name = string_before(image, function.name);
		}
		if (!function.name || symbol.st_size - 1 >= LIMIT_CODE_SIZE ||
		    function.start + function.size < function.start)
			return refuse(problem, EINVAL, "has a damaged symbol at %#" PRIx64,
				      function.start);
		ARRAY_PUSH(&image->functions, function);
	}
	ARRAY_SORT_BY(&image->functions, start);
	return 0;
}

static int index_fdes(struct image_reader *image, struct problem *problem)
{
	struct cfi_record record;

	for (size_t offset = 0; offset < image->frames.size; offset = record.next) {
		const char *error = cfi_read_record(&image->frames, offset, &record);
		struct cfi_fde fde = {0};

		if (!error && record.kind == CFI_TERMINATOR)
			break;
		if (!error && record.kind == CFI_FDE)
			error = cfi_read_fde(&image->frames, &record, &fde);
		if (error)
			return refuse(problem, EINVAL,
				      "has damaged unwind information: the record at offset %zu %s",
				      offset, error);
		if (fde.size)
			ARRAY_PUSH(&image->fdes, (struct fde_place){fde.start, offset});
	}
	ARRAY_SORT_BY(&image->fdes, start);
	return 0;
}

static int read_header(struct image_reader *image, struct problem *problem)
{
	const Elf64_Ehdr *header = image->elf ? elf64_getehdr(image->elf) : NULL;

	if (!header || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return refuse(problem, EINVAL, "has no 64-bit little-endian ELF header");
	if (header->e_shoff > image->size ||
	    header->e_shnum * sizeof(Elf64_Shdr) > image->size - header->e_shoff)
		return refuse(problem, EINVAL, "is cut short: its table of sections is missing");
	if (header->e_shoff % _Alignof(Elf64_Shdr))
		return refuse(problem, EINVAL, "has a damaged table of sections");
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const Elf64_Shdr *place = elf64_getshdr(section);

		if (place && place->sh_type != SHT_NOBITS &&
		    (place->sh_offset > image->size ||
		     place->sh_size > image->size - place->sh_offset))
			return refuse(problem, EINVAL, "is cut short: section %zu is not all there",
				      elf_ndxscn(section));
	}
	image->target = architecture_of(header->e_machine);
	if (!image->target)
		return refuse(problem, ENOTSUP,
			      "is for ELF machine %u, which jitreg does not support",
			      header->e_machine);
	return 0;
}

int image_reader_init(struct image_reader *image, void *bytes, size_t size, struct problem *problem)
{
	struct reader notes = {0};
	struct reader symbols = {0};
	struct reader strings = {0};
	struct reader frames = {0};

	elf_version(EV_CURRENT);
	*image = (struct image_reader){.elf = elf_memory(bytes, size), .size = size};
	if (read_header(image, problem))
		return -EINVAL;
	if (!elf_section_named(image->elf, ".jitreg.deopt"))
		return refuse(problem, EINVAL,
			      "is not a symbol file of jitreg's: it has no .jitreg.deopt section");
	if (image_section(image, ".jitreg.deopt", &notes, problem) ||
	    image_section(image, ".symtab", &symbols, problem) ||
	    image_section(image, ".strtab", &strings, problem) ||
	    image_section(image, ".eh_frame", &frames, problem) ||
	    read_notes_header(image, &notes, problem))
		return -EINVAL;
	if (!reader_left(&strings) || strings.end[-1])
		return refuse(problem, EINVAL, "has a damaged .strtab section");
	image->strings = (const char *)strings.at;
	image->strings_size = reader_left(&strings);
	image->frames = (struct cfi_section){frames.at, reader_left(&frames), 0};
	return read_functions(image, symbols, notes, problem) ?: index_fdes(image, problem);
}

void image_reader_deinit(struct image_reader *image)
{
	free(image->functions.items);
	free(image->fdes.items);
	elf_end(image->elf);
}

const struct image_function *image_function_at(const struct image_reader *image, uint64_t address)
{
	size_t count = ARRAY_COUNT_BELOW(&image->functions, .start, address + 1);
	const struct image_function *function = count ? &image->functions.items[count - 1] : NULL;

	return function && address - function->start < function->size ? function : NULL;
}

bool image_function_fde(const struct image_reader *image, const struct image_function *function,
			size_t index, struct cfi_fde *fde)
{
	struct cfi_record record;

	index += ARRAY_COUNT_BELOW(&image->fdes, .start, function->start);
	if (index >= image->fdes.count ||
	    image->fdes.items[index].start - function->start >= function->size)
		return false;
	return !cfi_read_record(&image->frames, image->fdes.items[index].offset, &record) &&
	       !cfi_read_fde(&image->frames, &record, fde);
}
