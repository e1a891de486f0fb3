/* Regenerates a producer's CIEs and FDEs for the address at which the code really runs. */
#ifndef DWARFGEN_CFI_IMPORT_H
#define DWARFGEN_CFI_IMPORT_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/cfi/fde-index.h"
#include "dwarfgen/cfi/write.h"

/* The size of the .eh_frame_hdr that may end the information, or be all of it. */
enum { EH_FRAME_HDR_SIZE = 20 };

/* Whether nothing is left from that offset on, or only such a header. */
static inline bool cfi_records_end_at(const struct cfi_section *section, size_t offset)
{
	enum { HEADER_VERSION = 1 }; /* No record of that size starts with this byte. */

	return offset >= section->size || (section->size - offset == EH_FRAME_HDR_SIZE &&
					   section->bytes[offset] == HEADER_VERSION);
}

/* Takes a lone FDE, or of several those that lie in the code. chosen is NULL, or spares it the
 * reading of the others. field names the source in messages. Writes nothing if the section holds no
 * record at all. */
int cfi_import(struct writer *out, const struct architecture *target,
	       const struct jitreg_code *code, const struct cfi_section *section,
	       const struct fde_choice *chosen, const char *field, struct problem *problem);

#endif
