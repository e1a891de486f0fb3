#include "dwarfgen/cfi/write.h"

#include "dwarfgen/base/dwarf-names.h"

/* These factors can express every offset. */
enum { CODE_ALIGNMENT = 1, DATA_ALIGNMENT = -1 };

/* Both read as a 64-bit address. The choice records whether a pointer moves with the code. */
enum { FIXED_POINTER = DW_EH_PE_absptr, MOVING_POINTER = DW_EH_PE_udata8 };

struct PACKED cie_head {
	uint32_t length, id;
	uint8_t version;
	char augmentation[];
};

/* The augmentation data of a CIE whose augmentation starts with "zPL". */
struct PACKED cie_handlers {
	uint8_t personality_encoding;
	uint64_t personality;
	uint8_t lsda_encoding;
};

struct PACKED fde_head {
	uint32_t length, cie_distance;
	uint64_t start, size;
	uint8_t data_size; /* The data is the LSDA, if there is a personality. */
};

static uint8_t pointer_encoding(const struct unwind_pointer *pointer)
{
	return (pointer->in_object ? MOVING_POINTER : FIXED_POINTER) |
	       (pointer->indirect ? DW_EH_PE_indirect : 0);
}

static bool has_handlers(const struct unwind_traits *traits)
{
	return traits->personality.address || traits->lsda.address;
}

OUT_OF_LINE static void write_cie(struct writer *out, const struct architecture *target,
				  const struct unwind_traits *traits)
{
	size_t length = writer_begin_length(out);
	bool handlers = has_handlers(traits);

	writer_u32(out, 0); /* The id of a CIE. */
	writer_u8(out, 1);  /* Version. */
	writer_bytes(out, handlers ? "zPLR" : "zR", handlers ? 4 : 2);
	writer_bytes(out, "S", traits->signal_frame);
	writer_bytes(out, "B", traits->key_b);
	writer_bytes(out, "G", traits->tagged_stack);
	writer_u8(out, '\0');
	writer_uleb(out, CODE_ALIGNMENT);
	writer_sleb(out, DATA_ALIGNMENT);
	writer_u8(out, traits->return_column);
	writer_uleb(out, 1 + (handlers ? sizeof(struct cie_handlers) : 0));
	if (handlers) {
		struct cie_handlers data = {
			.personality_encoding = pointer_encoding(&traits->personality),
			.personality = traits->personality.address,
			.lsda_encoding = pointer_encoding(&traits->lsda),
		};

		writer_bytes(out, &data, sizeof data);
	}
	writer_u8(out, DW_EH_PE_absptr);

	writer_u8(out, DW_CFA_def_cfa);
	writer_u8(out, target->stack_pointer);
	writer_u8(out, target->call_push_size);
	writer_u8(out, target->call_push_size ? DW_CFA_offset | target->return_column : DW_CFA_nop);
	writer_u8(out, target->call_push_size ? target->call_push_size : DW_CFA_nop);
	writer_end_length(out, length, DW_CFA_nop);
}

void cfi_write_common_cie(struct writer *out, const struct architecture *target)
{
	write_cie(out, target, &(struct unwind_traits){.return_column = target->return_column});
}

bool cfi_traits_are_special(const struct architecture *target, const struct unwind_traits *traits)
{
	return has_handlers(traits) || traits->signal_frame || traits->key_b ||
	       traits->tagged_stack || traits->return_column != target->return_column;
}

void cfi_begin_fde(struct cfi_writer *fde, struct writer *out, const struct architecture *target,
		   uint64_t code_address, uint32_t start, const struct unwind_traits *traits)
{
	bool handlers = traits && has_handlers(traits);
	size_t cie = 0;

	if (traits && cfi_traits_are_special(target, traits)) {
		cie = out->size;
		write_cie(out, target, traits);
	}
	*fde = (struct cfi_writer){
		.out = out,
		.target = target,
		.length_field = out->size,
		.start = start,
		.offset = start,
		.cfa_register = target->stack_pointer,
	};

	struct fde_head *head = writer_extend(out, sizeof *head);

	if (!head)
		return;
	head->cie_distance = fde->length_field + sizeof head->length - cie;
	head->start = code_address + start;
	head->data_size = handlers ? sizeof(uint64_t) : 0;
	if (handlers)
		writer_u64(out, traits->lsda.address);
}

void cfi_end_fde(struct cfi_writer *fde, uint32_t end)
{
	writer_end_length(fde->out, fde->length_field, DW_CFA_nop);
	if (!fde->out->error)
		((struct fde_head *)(fde->out->bytes + fde->length_field))->size = end - fde->start;
}

static uint8_t *put_advance(uint8_t *at, uint32_t delta)
{
	if (delta <= CFA_OPERAND_MASK) {
		*at = DW_CFA_advance_loc | delta;
		return at + (delta != 0);
	}
	store_u32(at + 1, delta);
	if (delta <= UINT8_MAX) {
		*at = DW_CFA_advance_loc1;
		return at + 2;
	}
	*at = delta <= UINT16_MAX ? DW_CFA_advance_loc2 : DW_CFA_advance_loc4;
	return at + (delta <= UINT16_MAX ? 3 : 5);
}

static uint8_t *put_factored(uint8_t *at, int64_t value)
{
	return put_sleb(at, value / DATA_ALIGNMENT);
}

static uint8_t *put_expression(uint8_t *at, const struct unwind_rule *rule)
{
	at = put_uleb(at, (uint64_t)rule->value);
	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): these kinds have one. */
	memcpy(at, rule->expression, (size_t)rule->value);
	return at + rule->value;
}

static uint8_t *put_cfa_offset(uint8_t *at, int32_t value)
{
	if (value >= 0)
		return put_op(at, DW_CFA_def_cfa_offset, (uint64_t)value);
	*at = DW_CFA_def_cfa_offset_sf;
	return put_factored(at + 1, value);
}

static uint8_t *put_cfa(uint8_t *at, struct cfi_writer *fde, const struct unwind_rule *rule)
{
	if (rule->kind == RULE_EXPRESSION) {
		fde->cfa_register = -1;
		*at = DW_CFA_def_cfa_expression;
		return put_expression(at + 1, rule);
	}
	if (rule->reg == fde->cfa_register)
		return put_cfa_offset(at, rule->value);
	fde->cfa_register = rule->reg;
	if (rule->value >= 0)
		return put_uleb(put_op(at, DW_CFA_def_cfa, rule->reg), (uint64_t)rule->value);
	return put_factored(put_op(at, DW_CFA_def_cfa_sf, rule->reg), rule->value);
}

static uint8_t *put_saved(uint8_t *at, uint8_t column, int64_t value)
{
	if (value > 0 || column > CFA_OPERAND_MASK)
		return put_factored(put_op(at, DW_CFA_offset_extended_sf, column), value);
	return put_op(at, DW_CFA_offset | column, (uint64_t)(value / DATA_ALIGNMENT));
}

static uint8_t *put_initial(uint8_t *at, const struct cfi_writer *fde, uint8_t column)
{
	const struct architecture *target = fde->target;
	static const uint8_t the_cfa[] = {DW_OP_plus_uconst, 0};

	/* lldb restores a column to the FDE's first row instead of to the CIE's, and lldb 21
	 * crashes if that row is not over yet. It does not know DW_CFA_val_offset. */
	if (fde->set_at_start[column / 64] >> column % 64 & 1) {
		if (column == target->stack_pointer)
			return put_expression(put_op(at, DW_CFA_val_expression, column),
					      &(struct unwind_rule){.value = sizeof the_cfa,
								    .expression = the_cfa});
		if (column == target->return_column && target->call_push_size)
			return put_saved(at, column, -target->call_push_size);
		return put_op(at, DW_CFA_same_value, column);
	}
	if (fde->offset == fde->start)
		return at;
	if (column > CFA_OPERAND_MASK)
		return put_op(at, DW_CFA_restore_extended, column);
	*at = DW_CFA_restore | column;
	return at + 1;
}

static uint8_t *put_column(uint8_t *at, struct cfi_writer *fde, uint8_t column,
			   const struct unwind_rule *rule)
{
	if (rule->kind == RULE_INITIAL)
		return put_initial(at, fde, column);
	if (fde->offset == fde->start)
		fde->set_at_start[column / 64] |= UINT64_C(1) << column % 64;
	switch (rule->kind) {
	case RULE_AT_CFA:
		return put_saved(at, column, rule->value);
	case RULE_CFA_PLUS:
		return put_factored(put_op(at, DW_CFA_val_offset_sf, column), rule->value);
	case RULE_REGISTER:
		return put_uleb(put_op(at, DW_CFA_register, column), rule->reg);
	case RULE_AT_EXPRESSION:
		return put_expression(put_op(at, DW_CFA_expression, column), rule);
	case RULE_EXPRESSION:
		return put_expression(put_op(at, DW_CFA_val_expression, column), rule);
	case RULE_SAME:
		return put_op(at, DW_CFA_same_value, column);
	default:
		return put_op(at, DW_CFA_undefined, column);
	}
}

void cfi_write_change(struct cfi_writer *fde, const struct unwind_change *change)
{
	enum { LONGEST_WITHOUT_EXPRESSION = 16 };
	const struct unwind_rule *rule = &change->rule;
	uint8_t *at = writer_room(fde->out, LONGEST_WITHOUT_EXPRESSION +
						    (rule->expression ? (size_t)rule->value : 0));

	if (!at)
		return;
	at = put_advance(at, change->offset - fde->offset);
	fde->offset = change->offset;
	switch (change->op) {
	case UNWIND_SET_CFA:
		at = put_cfa(at, fde, rule);
		break;
	case UNWIND_SET_CFA_REGISTER:
		fde->cfa_register = rule->reg;
		at = put_op(at, DW_CFA_def_cfa_register, rule->reg);
		break;
	case UNWIND_SET_CFA_OFFSET:
		at = put_cfa_offset(at, rule->value);
		break;
	case UNWIND_SET_COLUMN:
		at = put_column(at, fde, change->column, rule);
		break;
	case UNWIND_REMEMBER:
		*at++ = DW_CFA_remember_state;
		break;
	case UNWIND_RECALL:
		fde->cfa_register = -1;
		*at++ = DW_CFA_restore_state;
		break;
	case UNWIND_TOGGLE_SIGNED:
		*at++ = DW_CFA_AARCH64_negate_ra_state;
		break;
	default:
		at = put_op(at, DW_CFA_GNU_args_size, (uint32_t)rule->value);
	}
	writer_commit(fde->out, at);
}

static bool pointer_moves(uint8_t encoding)
{
	return (encoding & EH_PE_FORMAT_MASK) == MOVING_POINTER;
}

static uint32_t record_size(const uint8_t *record)
{
	return sizeof(uint32_t) + load_u32(record);
}

static bool is_cie(const uint8_t *record)
{
	return ((const struct cie_head *)record)->id == 0;
}

OUT_OF_LINE static void relocate_handlers(struct cie_head *cie, struct fde_head *fde,
					  uint64_t code_shift)
{
	enum { BYTES_BEFORE_DATA = 5 }; /* The terminator, two factors, a column and a size. */
	struct cie_handlers *handlers =
		(struct cie_handlers *)(cie->augmentation + strlen(cie->augmentation) +
					BYTES_BEFORE_DATA);

	if (pointer_moves(handlers->personality_encoding))
		handlers->personality += code_shift;
	if (pointer_moves(handlers->lsda_encoding))
		store_u64(fde + 1, load_u64(fde + 1) + code_shift);
}

void cfi_relocate(uint8_t *section, uint32_t offset, uint32_t size, uint64_t code_shift)
{
	for (uint32_t end = offset + size; offset < end; offset += record_size(section + offset)) {
		uint32_t cie = 0;

		if (is_cie(section + offset)) {
			cie = offset;
			offset += record_size(section + offset);
		}

		struct fde_head *fde = (struct fde_head *)(section + offset);

		fde->cie_distance = offset + sizeof fde->length - cie;
		fde->start += code_shift;
		if (fde->data_size)
			relocate_handlers((struct cie_head *)(section + cie), fde, code_shift);
	}
}

void cfi_erase(uint8_t *section, uint32_t offset, uint32_t size)
{
	for (uint32_t end = offset + size; offset < end; offset += record_size(section + offset)) {
		if (is_cie(section + offset))
			continue;
		publish_u64(section + offset + offsetof(struct fde_head, size), 0);
		/* lldb makes up a symbol for an FDE that starts in .text, even an empty one. */
		publish_u64(section + offset + offsetof(struct fde_head, start), 0);
	}
}
