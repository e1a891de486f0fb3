#include "dwarfgen/cfi/skim.h"

/* The bytes begin with their length. */
static bool has_last_cie(const struct cfi_skim *skim, const struct cfi_section *section,
			 const struct cfi_record *record)
{
	return skim->cie_size && skim->cie_size <= section->size - record->cie &&
	       !memcmp(section->bytes + record->cie, skim->cie, skim->cie_size);
}

OUT_OF_LINE static bool read_with_cie(struct cfi_skim *skim, const struct cfi_section *section,
				      const struct cfi_record *record, struct unwind_row *row)
{
	struct cfi_record cie;

	skim->cie_size = skim->initial.set = row->end = 0;
	row->return_signed = false;
	row->cfa = (struct unwind_rule){0};
	if (cfi_read_fde(section, record, &skim->fde) ||
	    cfi_read_record(section, record->cie, &cie))
		return false;

	struct cfi_fde endless = skim->fde;

	/* A CIE that advances gives each row a start of its own. */
	endless.size = UINT32_MAX;
	if (cfi_apply_rules(&endless, true, 0, &skim->initial, row) || row->end)
		return false;
	skim->return_signed = row->return_signed;
	skim->cfa = row->cfa;
	if (cie.next - record->cie <= sizeof skim->cie) {
		skim->cie_size = cie.next - record->cie;
		memcpy(skim->cie, section->bytes + record->cie, skim->cie_size);
	}
	return true;
}

bool cfi_skim_row(struct cfi_skim *skim, const struct cfi_section *section, size_t offset,
		  size_t end, uint64_t address, uint32_t columns, struct unwind_row *row)
{
	struct cfi_fde *fde = &skim->fde;
	struct cfi_record record;

	do {
		if (offset >= end || cfi_read_record(section, offset, &record) ||
		    record.kind != CFI_FDE)
			return false;
		fde->bias = section->address - (uintptr_t)section->bytes;
		if (has_last_cie(skim, section, &record)
			    ? cfi_read_next_of_cie(&record, fde) != NULL
			    : !read_with_cie(skim, section, &record, row))
			return false;
		offset = record.next;
	} while (address - fde->start >= fde->size);

	row->return_signed = skim->return_signed;
	row->cfa = skim->cfa;
	for (; columns; columns &= columns - 1) {
		int column = __builtin_ctz(columns);

		row->columns[column] = skim->initial.set >> column & 1 ? skim->initial.rules[column]
								       : (struct unwind_rule){0};
	}
	return !cfi_apply_rules(fde, false, (uint32_t)(address - fde->start), &skim->initial, row);
}
