#include "dwarfgen/cfi/detours.h"

static bool may_have_detours(const uint8_t *bytes, size_t size)
{
	return memchr(bytes, DW_OP_skip, size);
}

void detours_close(const struct cfi_fde *fde, uint8_t *copy)
{
	struct cfi_changes changes = cfi_changes_of(fde, fde->rules);

	if (LIKELY(!may_have_detours(fde->rules.at, reader_left(&fde->rules))))
		return;
	for (struct unwind_change change; cfi_next_change(&changes, &change);)
		if ((change.op == UNWIND_SET_CFA || change.op == UNWIND_SET_COLUMN) &&
		    has_detour(&change.rule))
			copy[change.rule.expression + 1 - fde->rules.at] = 0;
}

void detours_close_all(uint8_t *section, size_t size)
{
	struct cfi_section in = {.bytes = section, .size = size};
	struct cfi_fde fde;

	if (LIKELY(!may_have_detours(section, size)))
		return;
	for (size_t offset = 0; cfi_next_fde(&in, &offset, &fde);)
		detours_close(&fde, section + (fde.rules.at - section));
}
