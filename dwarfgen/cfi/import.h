/* Regenerates a producer's CIEs and FDEs for the address at which the code really runs. */
#ifndef DWARFGEN_CFI_IMPORT_H
#define DWARFGEN_CFI_IMPORT_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/cfi/read.h"
#include "dwarfgen/cfi/write.h"

/* The size of the .eh_frame_hdr that may end the information, or be all of it. */
enum { EH_FRAME_HDR_SIZE = 20 };

/* field names the source in messages. Writes nothing if the section holds no record at all. */
int cfi_import(struct writer *out, const struct architecture *target,
	       const struct jitreg_code *code, const struct cfi_section *section, const char *field,
	       struct problem *problem);

#endif
