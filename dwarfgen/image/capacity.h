/* How much an image must hold, and how to share spare memory among its parts. */
#ifndef DWARFGEN_IMAGE_CAPACITY_H
#define DWARFGEN_IMAGE_CAPACITY_H

#include "dwarfgen/image/function.h"

#include <elf.h>

enum { BYTES_PER_FUNCTION = sizeof(Elf64_Sym) + sizeof(struct part_offsets) };

/* What functions take, beside an image's fixed headers. */
struct capacity {
	uint64_t functions, files, file_bytes, parts[PART_COUNT];
	enum dialect dialect;
	/* capacity_bytes() leaves these out. */
	uint64_t gdb_index; /* Its size, or 0. */
	uint64_t texts;	    /* For image_add_text(). */
};

/* Sums up functions. Files that repeat are mostly counted once, and never less than once. */
struct capacity_meter {
	struct capacity total;
	const struct file_name *latest_file, *recent_files[64];
};

void capacity_measure(struct capacity_meter *meter, const struct function *function);

/* The bytes of an image that grow with its capacity. */
uint64_t capacity_bytes(const struct capacity *capacity);

/* The same for one function, without its files. */
static inline uint64_t function_bytes(const struct function *function)
{
	uint64_t bytes = BYTES_PER_FUNCTION;

	FOR_EACH_PART (part)
		bytes += function_part_size(function, part);
	return bytes;
}

/* Adds at most `bytes` to capacity_bytes(), in the proportions of model. */
void capacity_add_spare(struct capacity *capacity, const struct capacity *model, uint64_t bytes);

#endif
