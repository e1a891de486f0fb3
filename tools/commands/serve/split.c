/* The request `split IMAGE SIZE SLICES OFFSET...`, which makes symbol files of one image.
 *
 * Each function that covers one of the offsets into the image's code gets a file of its own, as a
 * part `alone OFFSET SIZE ADDRESS`. The others share the part `rest`. An offset after a '^' is that
 * of a call which runs on another stack. */
#include "dwarfgen/image/symbol-file.h"
#include "tools/commands/serve/channel.h"
#include "tools/commands/serve/live-image.h"
#include "tools/support/command.h"

#include <errno.h>
#include <inttypes.h>

enum { FIRST_OFFSET = 3 };

static Elf64_Shdr *section_of_type(uint8_t *file, uint32_t type)
{
	Elf64_Shdr *section = (Elf64_Shdr *)(file + ((Elf64_Ehdr *)file)->e_shoff);

	while (section->sh_type != type)
		section++;
	return section;
}

/* Moves a section to the end of the file, with more bytes behind it. Returns where those are. */
static size_t extend_section(struct image *image, uint32_t type, const void *more, size_t size)
{
	Elf64_Shdr old = *section_of_type(image->bytes, type);
	size_t offset = align_up(image->size, sizeof(uint64_t));
	uint8_t *bytes = allocate(offset + old.sh_size + size, 1);

	memcpy(bytes, image->bytes, image->size);
	memcpy(bytes + offset, image->bytes + old.sh_offset, old.sh_size);
	memcpy(bytes + offset + old.sh_size, more, size);
	section_of_type(bytes, type)->sh_offset = offset;
	section_of_type(bytes, type)->sh_size += size;
	free(image->bytes);
	image->bytes = bytes;
	image->size = offset + old.sh_size + size;
	return old.sh_size;
}

/* gdb ends a backtrace at a caller whose stack is lower, unless the call is in a symbol of this
 * name. This one covers the last byte of the call, and frames take their names from DWARF. */
static void mark_switch_of_stacks(struct image *image, uint64_t address)
{
	static const char name[] = "__morestack";
	Elf64_Sym symbol = {
		.st_name = (uint32_t)extend_section(image, SHT_STRTAB, name, sizeof name),
		.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
		.st_shndx = image->text_section,
		.st_value = address,
		.st_size = 1,
	};

	extend_section(image, SHT_SYMTAB, &symbol, sizeof symbol);
}

struct place {
	uint64_t address;
	bool switches_stacks;
};

struct split {
	struct live_image image;
	ARRAY(struct place) places;
	ARRAY(struct function) rest;
	ARRAY(bool) follows_hole;
	bool *is_embedded; /* All false. */
};

static bool covers(const struct function *function, const struct place *place)
{
	return place->address - function->start < function->size;
}

static int send_alone(const struct split *split, const struct function *function)
{
	struct image file;
	int result = symbol_file_create(&file, &(struct symbol_source){
						       .target = split->image.reader.target,
						       .functions = function,
						       .is_embedded = split->is_embedded,
						       .count = 1,
					       });

	if (result)
		return result;
	for (size_t i = 0; i < split->places.count; i++)
		if (split->places.items[i].switches_stacks &&
		    covers(function, &split->places.items[i]))
			mark_switch_of_stacks(&file, split->places.items[i].address);
	send_part(file.bytes, file.size, "alone %" PRIu64 " %" PRIu32 " %" PRIu64,
		  function->start - split->image.start, function->size, function->start);
	free(file.bytes);
	return 0;
}

static int send_rest(const struct split *split)
{
	struct image file;
	int result = symbol_file_create(&file, &(struct symbol_source){
						       .target = split->image.reader.target,
						       .functions = split->rest.items,
						       .is_embedded = split->is_embedded,
						       .count = split->rest.count,
						       .follows_hole = split->follows_hole.items,
					       });

	if (result)
		return result;
	send_part(file.bytes, file.size, "rest");
	free(file.bytes);
	return 0;
}

static int send_files(struct split *split)
{
	bool is_after_hole = false;
	int result = 0;

	split->is_embedded = allocate(split->image.functions.count + 1, sizeof(bool));
	for (size_t i = 0; !result && i < split->image.functions.count; i++) {
		const struct function *function = &split->image.functions.items[i];
		bool is_alone = false;

		for (size_t j = 0; j < split->places.count; j++)
			is_alone |= covers(function, &split->places.items[j]);
		if (is_alone) {
			result = send_alone(split, function);
		} else {
			ARRAY_PUSH(&split->rest, *function);
			ARRAY_PUSH(&split->follows_hole, is_after_hole);
		}
		is_after_hole = is_alone;
	}
	return result || !split->rest.count ? result : send_rest(split);
}

static int split_image(struct split *split, struct request *request)
{
	for (size_t i = FIRST_OFFSET; i < request->count; i++) {
		struct place place = {.switches_stacks = *request->words[i] == '^'};

		request->words[i] += place.switches_stacks;
		if (request_number(request, i, &place.address))
			return -EINVAL;
		place.address += split->image.start;
		ARRAY_PUSH(&split->places, place);
	}
	if (send_files(split))
		return refuse(&request->problem, ENOMEM, "there is no room for the image's files");
	return 0;
}

int serve_split(struct request *request)
{
	struct split split = {0};
	struct problem problem;
	uint64_t address;
	uint64_t size;
	uint64_t slices;

	if (request_number(request, 0, &address) || request_number(request, 1, &size) ||
	    request_number(request, 2, &slices))
		return -EINVAL;

	int result = live_image_init(&split.image, request->memory, address, size, slices, &problem)
			     ? refuse(&request->problem, EINVAL, "the image at %#" PRIx64 " %s",
				      address, problem.text)
			     : split_image(&split, request);

	live_image_deinit(&split.image);
	free(split.is_embedded);
	free(split.follows_hole.items);
	free(split.rest.items);
	free(split.places.items);
	return result;
}
