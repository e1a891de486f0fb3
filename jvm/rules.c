#include "jvm/rules.h"

#include "jvm/dwarf.h"

enum { CIE_SIZE = 16, MINUS_EIGHT = 0x78 };

static void set_frame(struct frame_sink *sink, uint32_t offset, struct frame frame);

void rules_init(struct rules *rules, uint32_t size)
{
	/* Version 1, no augmentation, offsets in bytes, stack slots downward, no initial rules. */
	static const uint8_t cie[CIE_SIZE] = {
		CIE_SIZE - 4, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, MINUS_EIGHT, RETURN_COLUMN};
	const struct {
		uint32_t length, cie;
		uint64_t start, size;
	} fde = {.cie = CIE_SIZE + 4, .size = size};

	*rules = (struct rules){.sink.set = set_frame, .size = size, .frame = UNKNOWN_FRAME};
	writer_bytes(&rules->bytes, cie, sizeof cie);
	writer_bytes(&rules->bytes, &fde, sizeof fde);
}

void rules_deinit(struct rules *rules)
{
	writer_deinit(&rules->bytes);
}

static void write_return(struct rules *rules)
{
	struct writer *out = &rules->bytes;

	switch (rules->frame.return_place) {
	case RETURN_BELOW_CFA:
		DWARF_BYTES(out, DW_CFA_offset | RETURN_COLUMN, 1);
		break;
	case RETURN_ON_TOP:
		DWARF_BYTES(out, DW_CFA_expression, RETURN_COLUMN, 2, DW_OP_breg0 + STACK_POINTER,
			    0);
		break;
	case RETURN_IN_REGISTER:
		if (rules->frame.return_register == RETURN_COLUMN)
			DWARF_BYTES(out, DW_CFA_same_value, RETURN_COLUMN);
		else
			DWARF_BYTES(out, DW_CFA_register, RETURN_COLUMN,
				    rules->frame.return_register);
		break;
	case RETURN_TO_SHADOW:
		DWARF_BYTES(out, DW_CFA_val_expression);
		dwarf_op(out, RETURN_COLUMN, rules->shadow->size);
		writer_bytes(out, rules->shadow->bytes, rules->shadow->size);
		break;
	default:
		DWARF_BYTES(out, DW_CFA_undefined, RETURN_COLUMN);
	}
}

/* A lost stack pointer tells a gap in the rules from the outermost frame. The first row must not
 * say so: no later one could bring back the default, since lldb restores to the first row. */
static void write_stack_pointer(struct rules *rules)
{
	enum { IS_CFA, IS_SAVED, IS_LOST };
	uint8_t rule = rules->frame.saved == SAVED_BOTH_POINTERS ? IS_SAVED : IS_CFA;

	if (rules->frame.return_place == RETURN_UNKNOWN && rules->has_row)
		rule = IS_LOST;
	if (rule == rules->stack_pointer_rule)
		return;
	if (rule == IS_LOST)
		DWARF_BYTES(&rules->bytes, DW_CFA_undefined, STACK_POINTER);
	else if (rule == IS_SAVED)
		DWARF_BYTES(&rules->bytes, DW_CFA_offset | STACK_POINTER, 3);
	else
		DWARF_BYTES(&rules->bytes, DW_CFA_restore | STACK_POINTER);
	rules->stack_pointer_rule = rule;
}

static void write_row(struct rules *rules)
{
	struct writer *out = &rules->bytes;
	struct frame now = rules->frame;
	struct frame before =
		rules->has_row ? rules->written : (struct frame){.return_place = 0xff};
	uint32_t advance = rules->offset - rules->written_offset;

	if (advance) {
		DWARF_BYTES(out, DW_CFA_advance_loc4);
		writer_bytes(out, &advance, sizeof advance);
	}
	DWARF_BYTES(out, DW_CFA_def_cfa);
	dwarf_op(out, now.cfa_register, now.cfa_offset);
	if (now.return_place != before.return_place ||
	    now.return_register != before.return_register)
		write_return(rules);
	if (now.saved && !before.saved)
		DWARF_BYTES(out, DW_CFA_offset | FRAME_POINTER, 2);
	else if (!now.saved && before.saved)
		DWARF_BYTES(out, DW_CFA_same_value, FRAME_POINTER);
	write_stack_pointer(rules);
	rules->written = now;
	rules->written_offset = rules->offset;
	rules->has_row = true;
}

static void flush(struct rules *rules)
{
	if (!rules->has_row || !frames_equal(rules->frame, rules->written))
		write_row(rules);
}

static void set_frame(struct frame_sink *sink, uint32_t offset, struct frame frame)
{
	struct rules *rules = (struct rules *)sink;

	if (offset >= rules->size)
		return;
	if (offset > rules->offset) {
		flush(rules);
		rules->offset = offset;
	}
	rules->frame = frame;
}

bool rules_finish(struct rules *rules, struct jitreg_code *code)
{
	flush(rules);

	uint32_t length = (uint32_t)rules->bytes.size - CIE_SIZE - sizeof length;

	dwarf_patch(&rules->bytes, CIE_SIZE, &length, sizeof length);
	code->unwind = JITREG_UNWIND_EH_FRAME;
	code->eh_frame = rules->bytes.bytes;
	code->eh_frame_size = rules->bytes.size;
	return !rules->bytes.error && !rules->sink.has_failed;
}
