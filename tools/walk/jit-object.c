#include "tools/walk/jit-object.h"

#include "dwarfgen/object/frames.h"
#include "dwarfgen/object/relocate.h"
#include "tools/code/positions.h"
#include "tools/formats/image/details.h"
#include "tools/native/symbols.h"
#include "tools/native/untrusted-lines.h"
#include "tools/walk/described-calls.h"

struct found_calls {
	uint32_t first, count;
};

struct jit_object {
	void *bytes;
	bool is_ours; /* If not, image has only its elf and its frames. */
	struct image_reader image;

	/* The rest is read on demand. */
	bool has_details, lacks_lines;
	struct image_details details;	/* Of ours. */
	struct native_symbols *symbols; /* Of another's. */
	struct intern_table found;	/* By address: where in calls its own are. */
	struct runtime_calls calls;
};

/* libelf hands out pointers into the table of sections, which a JIT need not have aligned. Returns
 * the new size. */
static size_t align_sections(struct jit_object *object, size_t size)
{
	const Elf64_Ehdr *header = object->bytes;

	if (size < sizeof *header || header->e_shoff > size ||
	    header->e_shoff % _Alignof(Elf64_Shdr) == 0)
		return size;

	size_t from = header->e_shoff, to = align_up(size, _Alignof(Elf64_Shdr));
	uint8_t *bytes = object->bytes = reallocate(object->bytes, to + size - from, 1);

	memcpy(bytes + to, bytes + from, size - from);
	((Elf64_Ehdr *)bytes)->e_shoff = to;
	return to + size - from;
}

static void init_foreign(struct jit_object *object, size_t size)
{
	struct elf_object elf;

	size = align_sections(object, size);
	object->image = (struct image_reader){0};
	if (!elf_object_init(&elf, object->bytes, size)) {
		relocate_dwarf(&elf);
		object->image.frames = object_frames_prepare(&elf).section;
		make_symbols_absolute(&elf);
	}
	object->image.elf = elf_memory(object->bytes, size);
}

struct jit_object *jit_object_create(void *bytes, size_t size)
{
	struct jit_object *object = allocate(1, sizeof *object);
	struct problem problem;

	object->bytes = bytes;
	object->found.value_size = sizeof(struct found_calls);
	object->is_ours = image_reader_init(&object->image, bytes, size, &problem) == 0;
	if (!object->is_ours) {
		image_reader_deinit(&object->image);
		init_foreign(object, size);
	}
	return object;
}

void jit_object_destroy(struct jit_object *object)
{
	if (object->has_details)
		image_details_deinit(&object->details);
	intern_deinit(&object->found);
	free(object->calls.list.items);
	native_symbols_destroy(object->symbols);
	image_reader_deinit(&object->image);
	free(object->bytes);
	free(object);
}

bool jit_object_has_code(const struct jit_object *object, uint64_t address)
{
	if (object->is_ours)
		return image_function_at(&object->image, address);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->image.elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && header->sh_flags & SHF_EXECINSTR &&
		    address - header->sh_addr < header->sh_size)
			return true;
	}
	return false;
}

void jit_object_code(const struct jit_object *object, uint64_t address, struct frame_code *code,
		     struct cfi_fde *fde)
{
	const struct image_reader *image = &object->image;
	const struct image_function *function = image_function_at(image, address);

	*code = (struct frame_code){.origin = CODE_GENERATED};
	if (function) {
		code->keeps_frame_pointer = function->note.unwind == JITREG_UNWIND_FRAME_POINTER;
		for (size_t i = 0; !code->fde && image_function_fde(image, function, i, fde); i++)
			code->fde = address - fde->start < fde->size ? fde : NULL;
	} else if (cfi_find_fde(&image->frames, 0, image->frames.size, address, fde)) {
		code->fde = fde;
	}
}

static void find_our_calls(struct jit_object *object, const struct image_function *function,
			   uint64_t address)
{
	struct problem problem;
	struct jitreg_code code;

	if (!object->has_details)
		object->lacks_lines =
			image_details_init(&object->details, &object->image, &problem);
	object->has_details = true;
	if (object->lacks_lines ||
	    image_describe(&object->details, function, false, &code, &problem))
		code = (struct jitreg_code){.name = function->name, .kind = function->note.kind};

	uint64_t offset = address - function->start;
	struct jitreg_position at = position_at(code.positions, code.position_count, offset);

	/* Up to its first position, code is at the line of its declaration. */
	if (!code.position_count || offset < code.positions[0].offset)
		at.line = code.line;
	add_described_calls(&code, at, &object->calls);
}

static void find_foreign_calls(struct jit_object *object, uint64_t address)
{
	struct runtime_calls *calls = &object->calls;

	if (!object->symbols)
		object->symbols = native_symbols_of(object->image.elf, NULL);
	if (object->lacks_lines || !untrusted_lines_find(object->image.elf, address, calls)) {
		object->lacks_lines = true;
		ARRAY_PUSH(&calls->list, (struct runtime_call){0});
	}

	const char *name = native_symbols_name(object->symbols, address);

	if (name)
		calls->list.items[calls->list.count - 1].name = intern_string(calls->texts, name);
}

void jit_object_calls(struct jit_object *object, uint64_t address, struct runtime_calls *calls)
{
	struct found_calls *found = intern_value_of(&object->found, &address, sizeof address);

	if (!found->count) {
		const struct image_function *function = image_function_at(&object->image, address);

		object->calls.texts = calls->texts;
		found->first = object->calls.list.count;
		if (function)
			find_our_calls(object, function, address);
		else
			find_foreign_calls(object, address);
		found->count = object->calls.list.count - found->first;
	}
	for (uint32_t i = 0; i < found->count; i++)
		ARRAY_PUSH(&calls->list, object->calls.list.items[found->first + i]);
}
