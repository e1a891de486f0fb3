/* One ELF symbol file for all the code of a process, with the sections of an image.
 *
 * It has a .text for each cluster of code, so that none spans someone else's, and as many DWARF
 * units as the clusters and their source files need. The units share all other sections. */
#ifndef DWARFGEN_IMAGE_SYMBOL_FILE_H
#define DWARFGEN_IMAGE_SYMBOL_FILE_H

#include "dwarfgen/image/image.h"

struct symbol_source {
	const struct architecture *target;
	const struct function *functions; /* In order of address, and at least one. */
	const bool *is_embedded;	  /* For each: another ELF file has a section there. */
	size_t count;
	const bool *follows_hole; /* NULL, or for each: another file has code just before it. */
};

/* The file is image->bytes, to free(). Fails with -ENOMEM, or with -E2BIG if the code needs too
 * many sections or one past 1 GiB. */
int symbol_file_create(struct image *image, const struct symbol_source *source);

#endif
