/* Decodes call-frame instructions into changes. A stack walk spends much of its time here, so
 * row.c inlines it. Everything else calls cfi_next_change(). */
#ifndef DWARFGEN_CFI_INSTRUCTIONS_H
#define DWARFGEN_CFI_INSTRUCTIONS_H

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/cfi/read.h"

static inline uint8_t checked_column(struct cfi_changes *changes, uint64_t column)
{
	if (column >= UNWIND_COLUMN_LIMIT)
		changes->error = "names a register that does not exist";
	return (uint8_t)column;
}

static inline uint8_t read_column(struct cfi_changes *changes)
{
	return checked_column(changes, reader_uleb(&changes->in));
}

static inline int32_t read_value(struct cfi_changes *changes, bool is_signed, int32_t factor)
{
	int64_t number = (int64_t)reader_leb(&changes->in, is_signed);
	int32_t value;

	if (__builtin_mul_overflow(number, factor, &value))
		changes->error = "has a stack offset beyond 2 GiB";
	return value;
}

static inline struct unwind_rule read_cfa_relative(struct cfi_changes *changes, enum rule_kind kind,
						   bool is_signed, int32_t sign)
{
	int32_t factor = sign * changes->fde->data_alignment;

	return (struct unwind_rule){.kind = kind, .value = read_value(changes, is_signed, factor)};
}

static inline struct unwind_rule read_expression(struct cfi_changes *changes, enum rule_kind kind)
{
	int32_t size = read_value(changes, false, 1);
	const uint8_t *expression = reader_take(&changes->in, (uint64_t)size);

	if (!size)
		changes->error = "has an empty expression";
	return (struct unwind_rule){.kind = kind, .value = size, .expression = expression};
}

static inline void set_location(struct cfi_changes *changes)
{
	const struct cfi_fde *fde = changes->fde;
	struct reader in = changes->in; /* A copy, so that the rest can stay in registers. */
	uint64_t address = 0;

	changes->error = cfi_read_pointer(&in, fde->address_encoding, fde->bias, &address);
	changes->in = in;
	if (!changes->error && address < fde->start + changes->offset)
		changes->error = "sets the location backwards";
	changes->offset = address - fde->start;
}

/* Carries out an instruction that is no change. False if it is one. */
static inline bool read_advance(struct cfi_changes *changes, uint8_t opcode)
{
	uint64_t delta = 0;

	if ((opcode & ~CFA_OPERAND_MASK) == DW_CFA_advance_loc)
		delta = opcode & CFA_OPERAND_MASK;
	else if (opcode == DW_CFA_advance_loc1)
		delta = reader_u8(&changes->in);
	else if (opcode == DW_CFA_advance_loc2)
		delta = reader_u16(&changes->in);
	else if (opcode == DW_CFA_advance_loc4)
		delta = reader_u32(&changes->in);
	else if (opcode == DW_CFA_set_loc)
		set_location(changes);
	else if (opcode != DW_CFA_nop)
		return false;
	changes->offset += delta * changes->fde->code_alignment;
	return true;
}

static inline struct unwind_rule read_column_rule(struct cfi_changes *changes, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
		return read_cfa_relative(changes, RULE_AT_CFA, false, 1);
	case DW_CFA_offset_extended_sf:
		return read_cfa_relative(changes, RULE_AT_CFA, true, 1);
	case DW_CFA_GNU_negative_offset_extended:
		return read_cfa_relative(changes, RULE_AT_CFA, false, -1);
	case DW_CFA_val_offset:
		return read_cfa_relative(changes, RULE_CFA_PLUS, false, 1);
	case DW_CFA_val_offset_sf:
		return read_cfa_relative(changes, RULE_CFA_PLUS, true, 1);
	case DW_CFA_expression:
		return read_expression(changes, RULE_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(changes, RULE_EXPRESSION);
	case DW_CFA_register:
		return (struct unwind_rule){.kind = RULE_REGISTER, .reg = read_column(changes)};
	case DW_CFA_undefined:
		return (struct unwind_rule){.kind = RULE_UNDEFINED};
	case DW_CFA_same_value:
		return (struct unwind_rule){.kind = RULE_SAME};
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		break;
	default:
		changes->error = "has an unknown call-frame opcode";
	}
	return (struct unwind_rule){.kind = RULE_INITIAL};
}

static inline enum unwind_op read_change(struct cfi_changes *changes, uint8_t opcode,
					 struct unwind_change *change)
{
	int32_t factor = changes->fde->data_alignment;
	struct unwind_rule *rule = &change->rule;

	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		rule->kind = RULE_REGISTER;
		rule->reg = read_column(changes);
		rule->value = opcode == DW_CFA_def_cfa ? read_value(changes, false, 1)
						       : read_value(changes, true, factor);
		return UNWIND_SET_CFA;
	case DW_CFA_def_cfa_expression:
		*rule = read_expression(changes, RULE_EXPRESSION);
		return UNWIND_SET_CFA;
	case DW_CFA_def_cfa_register:
		/* GNU as 2.40 opens a CIE for RISC-V with this, and means an offset of 0. */
		if (changes->in.at == changes->fde->initial_rules.at + 1)
			*rule = (struct unwind_rule){.kind = RULE_REGISTER};
		rule->reg = read_column(changes);
		return rule->kind == RULE_REGISTER ? UNWIND_SET_CFA : UNWIND_SET_CFA_REGISTER;
	case DW_CFA_def_cfa_offset:
		rule->value = read_value(changes, false, 1);
		return UNWIND_SET_CFA_OFFSET;
	case DW_CFA_def_cfa_offset_sf:
		rule->value = read_value(changes, true, factor);
		return UNWIND_SET_CFA_OFFSET;
	case DW_CFA_remember_state:
		return UNWIND_REMEMBER;
	case DW_CFA_restore_state:
		return UNWIND_RECALL;
	case DW_CFA_AARCH64_negate_ra_state:
		return UNWIND_TOGGLE_SIGNED;
	case DW_CFA_GNU_args_size:
		rule->value = read_value(changes, false, 1);
		return UNWIND_SET_ARGUMENTS_SIZE;
	default:
		break;
	}
	if (opcode > CFA_OPERAND_MASK) {
		change->column = opcode & CFA_OPERAND_MASK;
		opcode &= ~CFA_OPERAND_MASK;
	} else {
		change->column = read_column(changes);
	}
	*rule = read_column_rule(changes, opcode);
	return UNWIND_SET_COLUMN;
}

static inline bool decode_change(struct cfi_changes *changes, struct unwind_change *change)
{
	uint64_t end = min_u64(changes->fde->size, UINT32_MAX);
	bool is_change = false;

	while (!is_change && reader_left(&changes->in) && !changes->error &&
	       changes->offset < end) {
		uint8_t opcode = reader_u8(&changes->in);

		is_change = !read_advance(changes, opcode);
		if (is_change) {
			*change = (struct unwind_change){.offset = (uint32_t)changes->offset};
			change->op = read_change(changes, opcode, change);
		}
	}
	if (changes->in.failed && !changes->error)
		changes->error = "ends in the middle of an instruction";
	return is_change && !changes->error;
}

#endif
