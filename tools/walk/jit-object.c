#include "tools/walk/jit-object.h"

#include "tools/formats/image/reader.h"
#include "tools/native/demangle.h"
#include "tools/native/relocate.h"
#include "tools/native/source-lines.h"
#include "tools/native/symbols.h"
#include "tools/support/terms.h"
#include "tools/target/elf-facts.h"

struct jit_object {
	void *bytes;
	bool is_ours; /* If not, image has only its elf and its frames. */
	struct image_reader image;
	uint64_t frames_base; /* What the addresses in its FDEs count from. */

	bool is_read;
	struct native_symbols *symbols;
	struct source_lines *lines;
};

static void init_foreign(struct jit_object *object, size_t size)
{
	relocate_object(object->bytes, size);

	Elf *elf = elf_memory(object->bytes, size);
	Elf_Scn *section = elf_section_named(elf, ".eh_frame");
	const Elf64_Shdr *header = elf64_getshdr(section);
	const Elf64_Shdr *text = elf64_getshdr(elf_section_named(elf, ".text"));
	Elf_Data *frames = header ? elf_rawdata(section, NULL) : NULL;

	object->image = (struct image_reader){.elf = elf};
	if (!frames || !frames->d_buf)
		return;
	object->image.frames = (struct cfi_section){frames->d_buf, frames->d_size, header->sh_addr};
	if (text && drop_text_base(frames->d_buf, frames->d_size))
		object->frames_base = text->sh_addr;
}

struct jit_object *jit_object_create(void *bytes, size_t size)
{
	struct jit_object *object = allocate(1, sizeof *object);
	struct problem problem;

	object->bytes = bytes;
	object->is_ours = image_reader_init(&object->image, bytes, size, &problem) == 0;
	if (!object->is_ours) {
		image_reader_deinit(&object->image);
		init_foreign(object, size);
	}
	return object;
}

void jit_object_destroy(struct jit_object *object)
{
	source_lines_destroy(object->lines);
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
	} else if (cfi_find_fde(&image->frames, 0, image->frames.size,
				address - object->frames_base, fde)) {
		fde->start += object->frames_base;
		code->fde = fde;
	}
}

void jit_object_calls(struct jit_object *object, uint64_t address, struct runtime_calls *calls)
{
	const struct image_function *function = image_function_at(&object->image, address);
	size_t first = calls->list.count;

	if (!object->is_read) {
		object->is_read = true;
		object->lines = source_lines_create(object->image.elf);
		object->symbols = function ? NULL : native_symbols_of(object->image.elf, NULL);
	}
	source_lines_find(object->lines, address, calls);

	struct runtime_call *own = &calls->list.items[calls->list.count - 1];
	const char *name =
		function ? function->name : native_symbols_name(object->symbols, address);
	char *demangled = function ? demangle(name) : NULL;

	if (name)
		own->name = intern_string(calls->texts, demangled ?: name);
	free(demangled);
	for (size_t i = first; function && i < calls->list.count; i++) {
		calls->list.items[i].kind = function->note.kind;
		calls->list.items[i].tier =
			function->note.kind ? kind_term(function->note.kind) : NULL;
	}
	own->declared_line = function ? function->note.line : 0;
}
