/* Goes through all the rows of an FDE in one pass, and tells gaps from rules.
 *
 * A gap is code inside an FDE for which no rule is known. Its return address is undefined, so
 * every unwinder stops there. So is its stack pointer, which sets it apart from the outermost
 * frame. */
#ifndef DWARFGEN_CFI_ROWS_H
#define DWARFGEN_CFI_ROWS_H

#include "dwarfgen/cfi/read.h"
#include "dwarfgen/cfi/write.h"

struct cfi_rows {
	struct unwind_row row;
	const char *error; /* As in read.h. */
	struct cfi_changes changes;
	struct unwind_change ahead;
	bool has_ahead;
	unsigned depth;
	struct unwind_row initial, remembered[UNWIND_REMEMBER_LIMIT];
};

/* The struct is too large for a small stack. It borrows the FDE. */
void cfi_rows_init(struct cfi_rows *rows, const struct cfi_fde *fde);

/* Sets rows->row. False at the FDE's end and on an error. */
bool cfi_rows_next(struct cfi_rows *rows);

static inline bool row_is_gap(const struct unwind_row *row, const struct architecture *target)
{
	return row->columns[target->return_column].kind == RULE_UNDEFINED &&
	       row->columns[target->stack_pointer].kind == RULE_UNDEFINED;
}

/* The rules from before the gap are in force again after it. */
void cfi_write_gap(struct cfi_writer *fde, uint32_t start, uint32_t end);

#endif
