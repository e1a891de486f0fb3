/* The functions of an image or a symbol file, read through libelf: names, ranges, notes and unwind
 * information. details.h adds what DWARF says.
 *
 * The bytes may be anything. All that a reader hands out has been checked to lie within them. */
#ifndef TOOLS_FORMATS_IMAGE_READER_H
#define TOOLS_FORMATS_IMAGE_READER_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/problem.h"
#include "dwarfgen/cfi/read.h"
#include "dwarfgen/image/deopt-section.h"
#include "runtimes/support/allocate.h"

#include <libelf.h>

struct image_function {
	uint64_t start;
	uint32_t size;
	const char *name, *linkage_name; /* The second may be NULL. */
	struct function_note note;
	const uint8_t *inline_notes; /* And the deopt notes after them. */
};

/* Where the FDE for the code at start is. */
struct fde_place {
	uint64_t start;
	size_t offset;
};

struct image_reader {
	Elf *elf;
	size_t size;
	const struct architecture *target;
	ARRAY(struct image_function) functions; /* In order of address. */
	struct notes_header notes;
	const char *strings;
	size_t strings_size;
	struct cfi_section frames;
	ARRAY(struct fde_place) fdes; /* In order of address. */
};

/* Borrows the bytes. Returns 0, or a negative value with the reason in problem, such as "has no
 * .symtab section". Call deinit either way. */
int image_reader_init(struct image_reader *image, void *bytes, size_t size,
		      struct problem *problem);
void image_reader_deinit(struct image_reader *image);

/* The bytes of a section, with failures as for init. */
int image_section(const struct image_reader *image, const char *name, struct reader *in,
		  struct problem *problem);

/* The function that covers an address, or NULL. */
const struct image_function *image_function_at(const struct image_reader *image, uint64_t address);

/* Decodes the function's FDE number index, in order of address; false past the last. Code has none
 * without unwind information, and several if that has gaps. */
bool image_function_fde(const struct image_reader *image, const struct image_function *function,
			size_t index, struct cfi_fde *fde);

struct inline_note image_inline_note(const struct image_reader *image,
				     const struct image_function *function, uint32_t index);
struct deopt_note image_deopt_note(const struct image_reader *image,
				   const struct image_function *function, uint32_t index);

/* For a string offset in a note. NULL for 0. */
const char *image_string(const struct image_reader *image, uint32_t offset);

#endif
