#include "dwarfgen/cfi/read.h"

#include "dwarfgen/base/dwarf-names.h"

static const char cut_short[] = "is cut short";

const char *cfi_read_record(const struct cfi_section *section, size_t offset,
			    struct cfi_record *record)
{
	struct reader in = reader_over(section->bytes, section->size);

	reader_take(&in, offset);

	uint64_t length = reader_u32(&in);

	if (length == UINT32_MAX)
		length = reader_u64(&in);

	size_t id_offset = (size_t)(in.at - section->bytes);
	const uint8_t *body = reader_take(&in, length);

	record->kind = CFI_TERMINATOR;
	if (in.failed)
		return cut_short;
	record->next = id_offset + length;
	record->cie = 0;
	in = reader_over(body, length);
	record->body = in;
	if (!length)
		return NULL;

	uint32_t cie_distance = reader_u32(&in);

	if (in.failed)
		return cut_short;
	record->body.at = in.at;
	if (cie_distance > id_offset)
		return "points to a CIE before the first byte";
	record->kind = cie_distance ? CFI_FDE : CFI_CIE;
	record->cie = id_offset - cie_distance;
	return NULL;
}

static const char *read_encoded_number(struct reader *in, uint8_t encoding, uint64_t *number)
{
	switch (encoding & EH_PE_FORMAT_MASK) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_signed:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		*number = reader_u64(in);
		break;
	case DW_EH_PE_uleb128:
		*number = reader_uleb(in);
		break;
	case DW_EH_PE_udata2:
		*number = reader_u16(in);
		break;
	case DW_EH_PE_udata4:
		*number = reader_u32(in);
		break;
	case DW_EH_PE_sleb128:
		*number = (uint64_t)reader_sleb(in);
		break;
	case DW_EH_PE_sdata2:
		*number = (uint64_t)(int16_t)reader_u16(in);
		break;
	case DW_EH_PE_sdata4:
		*number = (uint64_t)(int32_t)reader_u32(in);
		break;
	default:
		return "has a pointer in an unknown format";
	}
	return in->failed ? cut_short : NULL;
}

const char *cfi_read_pointer(struct reader *in, uint8_t encoding, uint64_t bias, uint64_t *pointer)
{
	uint64_t here = (uintptr_t)in->at + bias;
	uint8_t base = encoding & EH_PE_BASE_MASK;

	if (base == DW_EH_PE_aligned)
		reader_take(in, align_up(here, sizeof(uint64_t)) - here);
	else if (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel)
		return "has a pointer that is neither absolute nor pc-relative";

	const char *error = read_encoded_number(in, encoding, pointer);

	/* As in the system's unwinders, zero is the null pointer whatever the base. */
	if (!error && base == DW_EH_PE_pcrel && *pointer)
		*pointer += here;
	return error;
}

static const char *read_handler_pointer(struct reader *in, uint8_t encoding, uint64_t bias,
					struct unwind_pointer *pointer)
{
	if (encoding == DW_EH_PE_omit)
		return NULL;
	pointer->indirect = encoding & DW_EH_PE_indirect;
	return cfi_read_pointer(in, encoding, bias, &pointer->address);
}

/* What a CIE says about the layout of its FDEs. */
struct fde_layout {
	bool has_data;
	uint8_t lsda_encoding;
};

static const char *read_augmentation(const char *letters, struct reader *in, struct cfi_fde *fde,
				     struct fde_layout *layout)
{
	struct reader data = reader_part(in, reader_uleb(in));
	const char *error = NULL;

	for (; *letters && !error; letters++) {
		switch (*letters) {
		case 'R':
			fde->address_encoding = reader_u8(&data);
			break;
		case 'L':
			layout->lsda_encoding = reader_u8(&data);
			break;
		case 'P':
			error = read_handler_pointer(&data, reader_u8(&data), fde->bias,
						     &fde->traits.personality);
			break;
		case 'S':
			fde->traits.signal_frame = true;
			break;
		case 'B':
			fde->traits.key_b = true;
			break;
		case 'G':
			fde->traits.tagged_stack = true;
			break;
		default:
			return "has a CIE with an unknown augmentation";
		}
	}
	return data.failed ? "has a CIE that is cut short" : error;
}

static const char *read_cie(struct reader in, struct cfi_fde *fde, struct fde_layout *layout)
{
	uint8_t version = reader_u8(&in);
	const char *letters = (const char *)in.at;

	if (version != 1 && version != 3 && version != 4)
		return "has a CIE of a version other than 1, 3 and 4";
	/* The CIE is read again for each FDE, so that must not take long. */
	for (size_t count = 1; reader_u8(&in); count++)
		if (count == sizeof "zRLPSBG")
			return "has a CIE with an unknown augmentation";
	if (version == 4 && reader_u16(&in) != sizeof(uint64_t))
		return "has a CIE for addresses that are not 8 plain bytes";

	uint64_t code_alignment = reader_uleb(&in);
	int64_t data_alignment = reader_sleb(&in);
	uint64_t return_column = version == 1 ? reader_u8(&in) : reader_uleb(&in);

	if (in.failed)
		return "has a CIE that is cut short";
	if (code_alignment - 1 >= INT16_MAX || data_alignment != (int16_t)data_alignment)
		return "has a CIE with an alignment factor out of range";
	if (return_column >= UNWIND_ROW_COLUMNS)
		return "has a CIE whose return address is in no general register";
	fde->code_alignment = (uint32_t)code_alignment;
	fde->data_alignment = (int32_t)data_alignment;
	fde->traits.return_column = (uint8_t)return_column;

	const char *error = NULL;

	layout->has_data = letters[0] == 'z';
	if (layout->has_data)
		error = read_augmentation(letters + 1, &in, fde, layout);
	else if (letters[0])
		error = "has a CIE with an unknown augmentation";
	fde->initial_rules = in;
	return error;
}

const char *cfi_read_fde(const struct cfi_section *section, const struct cfi_record *record,
			 struct cfi_fde *fde)
{
	struct fde_layout layout = {.lsda_encoding = DW_EH_PE_omit};
	struct reader in = record->body;
	struct cfi_record cie;

	if (cfi_read_record(section, record->cie, &cie) || cie.kind != CFI_CIE)
		return "points to no CIE";
	*fde = (struct cfi_fde){.bias = section->address - (uintptr_t)section->bytes};

	const char *error = read_cie(cie.body, fde, &layout);

	if (!error && (fde->address_encoding & DW_EH_PE_indirect))
		error = "has an indirect start address";
	if (!error)
		error = cfi_read_pointer(&in, fde->address_encoding, fde->bias, &fde->start);
	if (!error)
		error = read_encoded_number(&in, fde->address_encoding, &fde->size);
	if (!error && layout.has_data) {
		struct reader data = reader_part(&in, reader_uleb(&in));

		/* V8 names an LSDA encoding of "omit", and writes no data. */
		error = in.failed ? cut_short
				  : read_handler_pointer(&data, layout.lsda_encoding, fde->bias,
							 &fde->traits.lsda);
	}
	fde->rules = in;
	return error;
}

bool cfi_next_fde(const struct cfi_section *section, size_t *offset, struct cfi_fde *fde)
{
	struct cfi_record record;

	while (*offset < section->size && !cfi_read_record(section, *offset, &record) &&
	       record.kind != CFI_TERMINATOR) {
		*offset = record.next;
		if (record.kind == CFI_FDE && !cfi_read_fde(section, &record, fde))
			return true;
	}
	return false;
}

/* Inlined, the readers stay in registers, which makes a step of a stack walk much faster. */
FLATTEN bool cfi_find_fde(const struct cfi_section *section, size_t offset, size_t end,
			  uint64_t address, struct cfi_fde *fde)
{
	while (offset < end && cfi_next_fde(section, &offset, fde))
		if (address - fde->start < fde->size)
			return true;
	return false;
}

static uint8_t checked_column(struct cfi_changes *changes, uint64_t column)
{
	if (column >= UNWIND_COLUMN_LIMIT)
		changes->error = "names a register that does not exist";
	return (uint8_t)column;
}

static uint8_t read_column(struct cfi_changes *changes)
{
	return checked_column(changes, reader_uleb(&changes->in));
}

static int32_t read_value(struct cfi_changes *changes, bool is_signed, int32_t factor)
{
	int64_t number = (int64_t)reader_leb(&changes->in, is_signed);
	int32_t value;

	if (__builtin_mul_overflow(number, factor, &value))
		changes->error = "has a stack offset beyond 2 GiB";
	return value;
}

static struct unwind_rule read_cfa_relative(struct cfi_changes *changes, enum rule_kind kind,
					    bool is_signed, int32_t sign)
{
	int32_t factor = sign * changes->fde->data_alignment;

	return (struct unwind_rule){.kind = kind, .value = read_value(changes, is_signed, factor)};
}

static struct unwind_rule read_expression(struct cfi_changes *changes, enum rule_kind kind)
{
	int32_t size = read_value(changes, false, 1);
	const uint8_t *expression = reader_take(&changes->in, (uint64_t)size);

	if (!size)
		changes->error = "has an empty expression";
	return (struct unwind_rule){.kind = kind, .value = size, .expression = expression};
}

static void set_location(struct cfi_changes *changes)
{
	const struct cfi_fde *fde = changes->fde;
	uint64_t address = 0;

	changes->error = cfi_read_pointer(&changes->in, fde->address_encoding, fde->bias, &address);
	if (!changes->error && address < fde->start + changes->offset)
		changes->error = "sets the location backwards";
	changes->offset = address - fde->start;
}

/* Carries out an instruction that is no change. False if it is one. */
static bool read_advance(struct cfi_changes *changes, uint8_t opcode)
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

static struct unwind_rule read_column_rule(struct cfi_changes *changes, uint8_t opcode)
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

static enum unwind_op read_change(struct cfi_changes *changes, uint8_t opcode,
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

bool cfi_next_change(struct cfi_changes *changes, struct unwind_change *change)
{
	uint64_t end = min_u64(changes->fde->size, UINT32_MAX);

	while (reader_left(&changes->in) && !changes->error && changes->offset < end) {
		uint8_t opcode = reader_u8(&changes->in);
		bool is_change = !read_advance(changes, opcode);

		if (is_change) {
			*change = (struct unwind_change){.offset = (uint32_t)changes->offset};
			change->op = read_change(changes, opcode, change);
		}
		if (changes->in.failed && !changes->error)
			changes->error = "ends in the middle of an instruction";
		if (is_change)
			return !changes->error;
	}
	return false;
}
