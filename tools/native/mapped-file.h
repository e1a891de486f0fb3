/* Finds the file that a process or a core has mapped: in a container, under a sysroot, or beside a
 * core that was moved. A file that is not that very one is never used. */
#ifndef TOOLS_NATIVE_MAPPED_FILE_H
#define TOOLS_NATIVE_MAPPED_FILE_H

#include "dwarfgen/base/reader.h"
#include "tools/target/address-space.h"

#include <libelf.h>

struct target_file {
	Elf *elf; /* NULL if it was not found. It need not be an ELF file. */
	struct reader bytes;
	char *place;	   /* Where it was found. */
	const char *fault; /* Why the likeliest one is not used. */
	void *image;	   /* What was made from the target's memory instead, or NULL. */
};

/* first is the file's lowest mapping. sysroot may be NULL. */
void target_file_open(struct target_file *file, const struct address_space *space,
		      const struct mapping *first, const char *sysroot);
void target_file_close(struct target_file *file);

struct elf_segments {
	const Elf64_Phdr *items;
	size_t count;
};

/* From the first bytes of a program or library. None if they are not that. */
struct elf_segments elf_segments_of(struct reader start);

/* What the loader has added to the file's addresses, if its first byte is at start. */
uint64_t elf_bias(struct elf_segments segments, uint64_t start);

#endif
