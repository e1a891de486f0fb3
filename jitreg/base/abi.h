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

int abi_resize(void *ours, size_t our_size, const char *type, const uint8_t *theirs,
	       size_t their_size, struct problem *problem);

/* Converts one struct that has no arrays. */
static inline int abi_copy(void *ours, size_t our_size, const char *type, const void *theirs,
			   size_t their_size, struct problem *problem)
{
	if (UNLIKELY(their_size != our_size))
		return abi_resize(ours, our_size, type, (const uint8_t *)theirs, their_size,
				  problem);
	memcpy(ours, theirs, our_size);
	return 0;
}

#endif
