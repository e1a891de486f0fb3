/* The walks over a function that both forms of output make. */
#include "tools/commands/inspect/inspect.h"

#include "dwarfgen/image/calls.h"
#include "dwarfgen/image/description.h"

static bool next_row_or_gap(struct unwind_rows *rows)
{
	while (!rows->fde_count || !cfi_rows_next(rows->cursor)) {
		rows->error = rows->fde_count ? rows->cursor->error : NULL;
		if (rows->error ||
		    !image_function_fde(rows->image, rows->function, rows->fde_count++, &rows->fde))
			return false;
		cfi_rows_init(rows->cursor, &rows->fde);
	}
	return true;
}

bool next_unwind_row(struct unwind_rows *rows, struct unwind_row *row)
{
	do {
		if (!next_row_or_gap(rows))
			return false;
	} while (row_is_gap(&rows->cursor->row, rows->image->target));

	uint32_t fde_offset = (uint32_t)(rows->fde.start - rows->function->start);

	*row = rows->cursor->row;
	row->begin += fde_offset;
	row->end += fde_offset;
	return true;
}

struct source_frame innermost_frame(const struct jitreg_code *code, uint32_t inlined, uint32_t line,
				    uint32_t column)
{
	uint32_t call = CALL_OF(inlined, code->inlines);

	return (struct source_frame){call ? code->inlines[call - 1].name : code->name,
				     description_file(code, inlined), line, column, call};
}

bool next_outer_frame(const struct jitreg_code *code, struct source_frame *frame)
{
	struct jitreg_position at = {.inlined = frame->inlined};

	if (!STEP_OUT_OF_INLINED(&at, code->inlines))
		return false;
	*frame = innermost_frame(code, at.inlined, at.line, at.column);
	return true;
}
