#include "tools/code/kept-code.h"

#include "dwarfgen/image/description.h"

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		__typeof__(a) swapped = (a);                                                       \
		(a) = (b);                                                                         \
		(b) = swapped;                                                                     \
	} while (0)

struct runtime_code *kept_code_create(const struct runtime_code *code, struct intern_table *strings)
{
	struct runtime_code *kept = copy_array(code, 1, sizeof *code);
	struct jitreg_code *copy = &kept->code;
	struct jitreg_inline *inlines =
		copy_array(copy->inlines, copy->inline_count, sizeof *inlines);

	copy->name = intern_string(strings, copy->name);
	copy->file = intern_string(strings, copy->file);
	copy->bytes = copy_array(copy->bytes, copy->size, 1);
	copy->eh_frame = copy_array(copy->eh_frame, copy->eh_frame_size, 1);
	copy->positions =
		copy_array(copy->positions, copy->position_count, sizeof *copy->positions);
	copy->inlines = inlines;
	for (size_t i = 0; inlines && i < copy->inline_count; i++) {
		inlines[i].name = intern_string(strings, inlines[i].name);
		inlines[i].file = intern_string(strings, inlines[i].file);
	}
	copy->deopts = NULL;
	copy->deopt_count = 0;
	return kept;
}

void kept_code_destroy(struct runtime_code *kept)
{
	if (!kept)
		return;
	free((void *)kept->code.bytes);
	free((void *)kept->code.eh_frame);
	free((void *)kept->code.positions);
	free((void *)kept->code.inlines);
	free((void *)kept->code.deopts);
	free(kept);
}

void kept_code_add_deopt(struct runtime_code *kept, const struct jitreg_deopt *deopt,
			 struct intern_table *strings)
{
	size_t count = kept->code.deopt_count;
	struct jitreg_deopt *deopts = (struct jitreg_deopt *)kept->code.deopts;

	if (count == LIMIT_ELEMENTS)
		return;
	if (!(count & (count - 1))) /* There is room up to the next power of two. */
		deopts = reallocate(deopts, max_u64(2 * count, 1), sizeof *deopts);
	deopts[count] = *deopt;
	deopts[count].reason = intern_string(strings, deopt->reason);
	/* A line makes no sense without the file that it is in. */
	if (deopt->inlined > kept->code.inline_count)
		deopts[count].inlined = deopts[count].line = deopts[count].column = 0;
	kept->code.deopts = deopts;
	kept->code.deopt_count++;
}

/* Files spell the names of stubs and regular expressions in their own ways. */
static bool is_same_code(const struct jitreg_code *a, const struct jitreg_code *b)
{
	return a->name == b->name || (!a->line && !b->line && a->kind == b->kind && a->kind);
}

static void take_missing(struct jitreg_code *code, struct jitreg_code *other)
{
	if (!code->bytes)
		SWAP(code->bytes, other->bytes);
	if (!code->eh_frame) {
		SWAP(code->eh_frame, other->eh_frame);
		code->eh_frame_size = other->eh_frame_size;
		code->eh_frame_address = other->eh_frame_address;
		code->unwind = other->unwind;
	}
	if (!code->file) {
		code->file = other->file;
		code->line = other->line;
	}
	if (!code->position_count && !code->inline_count) {
		SWAP(code->positions, other->positions);
		SWAP(code->inlines, other->inlines);
		code->position_count = other->position_count;
		code->inline_count = other->inline_count;
	}
}

void kept_code_absorb(struct runtime_code *kept, struct runtime_code *other)
{
	if (is_same_code(&kept->code, &other->code)) {
		take_missing(&kept->code, &other->code);
		kept->keeps_frame_pointer |= other->keeps_frame_pointer;
		kept->has_rough_rules |= other->has_rough_rules;
	}
	kept_code_destroy(other);
}
