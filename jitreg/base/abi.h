/* Reads the structs of a program that was built against another version of jitreg.h.
 *
 * Fields that the program lacks read as zero. Fields that the library lacks must be zero, since it
 * cannot do what they ask. */
#ifndef JITREG_BASE_ABI_H
#define JITREG_BASE_ABI_H

#include "dwarfgen/base/basics.h"
#include "dwarfgen/base/problem.h"
#include "jitreg/jitreg.h"

static inline bool abi_is_ours(const struct jitreg_sizes *sizes)
{
	return sizes->sizes == sizeof *sizes &&
	       !memcmp(sizes, jitreg_header_sizes(), sizeof *sizes);
}

/* A description in the library's own layout. */
struct converted_code {
	struct jitreg_code code;
	struct converted_array *arrays;
};

/* Converts codes[index]. Call abi_release() whether or not it succeeds. */
int abi_convert(struct converted_code *converted, const void *codes, size_t index,
		const struct jitreg_sizes *sizes, struct problem *problem);
void abi_release(struct converted_code *converted);

#endif
