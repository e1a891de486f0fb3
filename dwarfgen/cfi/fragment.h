/* The steps that bring a function's entry state to the rules in force at an instruction of other
 * code. With those ahead of its own, a fragment that continues that frame is like any other code.
 */
#ifndef DWARFGEN_CFI_FRAGMENT_H
#define DWARFGEN_CFI_FRAGMENT_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/writer.h"
#include "dwarfgen/cfi/read.h"

/* Starts as zeros. */
struct fragment {
	struct writer steps, expressions, expression_bytes;
	size_t inherited_count; /* Of the steps. */
};

/* Gives the description those steps, which last until the deinit and borrow nothing from the FDE.
 * Its arrays have been checked. Returns 0, -ENOMEM, or -ENODATA if the instruction has no rules
 * that steps can express. */
int fragment_inherit(struct fragment *fragment, const struct architecture *target,
		     const struct cfi_fde *fde, uint32_t offset, struct jitreg_code *code);
void fragment_deinit(struct fragment *fragment);

#endif
