/* Makes an ELF file of a program or library that is only in the target's memory: the vDSO, or one
 * that was replaced while it ran. It has the unwind rules and the exported symbols. */
#ifndef TOOLS_NATIVE_MEMORY_IMAGE_H
#define TOOLS_NATIVE_MEMORY_IMAGE_H

#include "tools/native/mapped-file.h"

/* Fills in file, unless some of the segments cannot be read. */
void memory_image_make(struct target_file *file, const struct address_space *space,
		       struct elf_segments segments, uint64_t bias);

/* The bytes of a file from an address of its own to the end of that segment, or none. */
struct reader elf_bytes_at(struct reader file, struct elf_segments segments, uint64_t address);

#endif
