/* One ELF symbol file for all the code of a process, with the sections of an image.
 *
 * It has a .text for each cluster of code, so that none spans someone else's, and as many DWARF
 * units as the clusters and their source files need. The units share all other sections. */
#ifndef TOOLS_SYMBOL_FILE_H
#define TOOLS_SYMBOL_FILE_H

#include "dwarfgen/image.h"

#include <stdio.h>

struct symbol_source {
	const struct architecture *target;
	const struct function *functions; /* In order of address, and at least one. */
	const bool *is_embedded;	  /* For each: another ELF file has a section there. */
	size_t count;
};

/* False, with nothing written, if the code needs too many sections or one past 1 GiB. The caller
 * checks the stream for errors. */
bool symbol_file_write(FILE *out, const struct symbol_source *source);

#endif
