/* Reads a few columns from one FDE after another, as a backtrace does. Most FDEs have a CIE with
 * the same bytes as the last one's, so that is decoded once. Async-signal-safe.
 *
 * Between calls it depends on no section's memory. Its expressions and its personality routine
 * may be those of an earlier section, and must not be followed. */
#ifndef DWARFGEN_CFI_SKIM_H
#define DWARFGEN_CFI_SKIM_H

#include "dwarfgen/cfi/read.h"

struct cfi_skim {
	size_t cie_size; /* 0 at the start. */
	uint8_t cie[32];
	struct cfi_fde fde;
	bool return_signed;
	struct unwind_rule cfa;
	struct cfi_initial initial;
};

/* Finds the FDE as cfi_find_fde() does, and sets the CFA of its row at the address and the columns
 * that have a bit. After false, only the full readers can tell whether there is a row. */
bool cfi_skim_row(struct cfi_skim *skim, const struct cfi_section *section, size_t offset,
		  size_t end, uint64_t address, uint32_t columns, struct unwind_row *row);

#endif
