/* The walks over a function that both forms of output make. */
#include "tools/inspect.h"

#include "dwarfgen/description.h"

bool next_unwind_row(struct unwind_rows *rows, struct unwind_row *row)
{
	struct cfi_fde fde;

	if (rows->error || !image_function_fde(rows->image, rows->function, rows->fde_index, &fde))
		return false;
	rows->error = cfi_row_at(&fde, rows->next, row);
	if (rows->error)
		return false;

	uint32_t fde_offset = (uint32_t)(fde.start - rows->function->start);
	bool is_last = row->end >= min_u64(fde.size, rows->function->size - fde_offset);

	row->begin = fde_offset + rows->next;
	rows->next = is_last ? 0 : row->end;
	rows->fde_index += is_last;
	row->end += fde_offset;
	return true;
}

struct source_frame innermost_frame(const struct jitreg_code *code, uint32_t inlined, uint32_t line,
				    uint32_t column)
{
	return (struct source_frame){inlined ? code->inlines[inlined - 1].name : code->name,
				     description_file(code, inlined), line, column, inlined};
}

bool next_outer_frame(const struct jitreg_code *code, struct source_frame *frame)
{
	if (!frame->inlined)
		return false;

	const struct jitreg_inline *call = &code->inlines[frame->inlined - 1];

	*frame = innermost_frame(code, call->parent, call->call_line, call->call_column);
	return true;
}
