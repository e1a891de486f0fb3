/* Unwind rules that lead through interpreted calls on the way to a frame's real caller.
 *
 * The frame "returns" to a shadow of its innermost call (jitreg/interpreters/shadows.h), with all
 * registers as its caller has them, but for two: the architecture's detour_return has the real
 * return address, and detour_cursor the interpreter's frame. Each shadow returns to the next.
 *
 * The expressions for that start with three skips. The first passes the others, and takes the
 * detour. The second bypasses it, for unwinders that must not read the interpreter's memory. The
 * third is for ours, after a read has failed: it leads to a shadow that says so. */
#ifndef DWARFGEN_CFI_DETOURS_H
#define DWARFGEN_CFI_DETOURS_H

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/cfi/read.h"

enum { DETOUR_AFTER_FAILURE = 6 }; /* The offset of the third skip. */

/* This precedes a load of what stays the same while a function is registered. In a sample, only
 * such a load may read outside the copy of the stack: the rest has changed since. */
enum { DETOUR_LASTING_LOAD = DW_OP_nop };

static inline bool has_detour(const struct unwind_rule *rule)
{
	static const uint8_t start[] = {DW_OP_skip, DETOUR_AFTER_FAILURE, 0, DW_OP_skip};

	return rule->kind == RULE_EXPRESSION && rule->value > DETOUR_AFTER_FAILURE &&
	       !memcmp(rule->expression, start, sizeof start);
}

/* Makes a copy of the FDE's rules bypass its detours. */
void detours_close(const struct cfi_fde *fde, uint8_t *copy);

/* The same for a whole section, in place. */
void detours_close_all(uint8_t *section, size_t size);

#endif
