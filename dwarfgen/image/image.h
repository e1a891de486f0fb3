/* An in-memory ELF object that describes a run of functions, in memory that the caller provides.
 *
 * It has a fixed capacity, and takes and loses functions in place. At every instruction of those
 * changes it is a valid object that holds all its other functions, so a core can be taken at any
 * time. A function's slices never move, and an erased function's room is not used again. */
#ifndef DWARFGEN_IMAGE_IMAGE_H
#define DWARFGEN_IMAGE_IMAGE_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/image/capacity.h"

#include <elf.h>

struct image {
	struct function_table table;
	uint32_t count, limit; /* Of functions, erased ones included. */
	uint32_t part_limits[PART_COUNT];
	uint16_t text_section; /* That of the next function. */
	uint8_t dialect;       /* enum dialect */
	Elf64_Sym *symbols;    /* Of the functions, by index. */
	Elf64_Shdr *sections;
	struct file_table files;
	uint8_t *bytes; /* The ELF object. */
	size_t size;
};

/* The memory that an image takes. It is at most image_overhead() + capacity_bytes(). */
size_t image_footprint(const struct capacity *capacity);
size_t image_overhead(void);

/* memory is aligned to 8. The capacity has fewer than FILE_NUMBER_LIMIT - 1 files, and parts that
 * fit 32 bits. */
void image_init(struct image *image, void *memory, const struct capacity *capacity,
		const struct architecture *target, uint64_t start, uint64_t end);

/* For an image whose capacity is this one function and its gdb_index_size(). */
void image_write_gdb_index(struct image *image, const struct function *function);

/* An image that is written once can have several ranges of code, and several DWARF units, which
 * share all other sections. Its capacity is the sum of image_add_unit_capacity() for the units.
 * Functions are appended between the opening and the closing of a unit, and cannot be read back. */
void image_add_unit_capacity(struct capacity *whole, const struct capacity *unit);
void image_add_text(struct image *image, uint64_t start, uint64_t end, uint64_t flags);
void image_open_unit(struct image *image, const struct capacity *unit, uint64_t start,
		     uint64_t end);
void image_close_unit(struct image *image);

/* Sets the range of .text. Only an image for several functions can change its start. */
void image_set_range(struct image *image, uint64_t start, uint64_t end);

static inline void relocation_init(struct relocation *relocation, const struct function *function,
				   struct image *image)
{
	relocation->function = function;
	relocation->target = &image->table;
	relocation->files = (struct file_map){.from = function->files, .to = &image->files};
}

/* Starts to load what the next append writes to. Among many images it is seldom cached. */
void image_prefetch_end(const struct image *image);

/* The same for the appends after it. That memory is fresh, so it comes from furthest away. */
void image_prefetch_room(const struct image *image);

/* An image has room for the functions that its capacity was measured from, without asking. */
bool image_has_room(struct image *image, struct relocation *relocation);
void image_append(struct image *image, struct relocation *relocation);
void image_erase(struct image *image, uint32_t index);

/* What the image's functions take, erased ones included. */
struct capacity image_usage(const struct image *image);

static inline struct function image_function(const struct image *image, uint32_t index,
					     uint64_t start, uint32_t size)
{
	return (struct function){&image->table, image->files.names, start, start, size, index};
}

#endif
