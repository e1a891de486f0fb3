#include "dwarfgen/cfi/read.h"

#include "dwarfgen/cfi/instructions.h"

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

	uint32_t cie_distance = length ? reader_u32(&in) : 0;

	record->body = reader_over(in.at, reader_left(&in));
	if (!length)
		return NULL;
	if (in.failed)
		return cut_short;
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

static const char *read_augmentation(const char *letters, struct reader *in, struct cfi_fde *fde)
{
	struct reader data = reader_part(in, reader_uleb(in));
	const char *error = NULL;

	for (; *letters && !error; letters++) {
		switch (*letters) {
		case 'R':
			fde->address_encoding = reader_u8(&data);
			break;
		case 'L':
			fde->lsda_encoding = reader_u8(&data);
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

static const char *read_cie(struct reader in, struct cfi_fde *fde)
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

	fde->has_data = letters[0] == 'z';
	if (fde->has_data)
		error = read_augmentation(letters + 1, &in, fde);
	else if (letters[0])
		error = "has a CIE with an unknown augmentation";
	fde->initial_rules = in;
	return error;
}

FLATTEN const char *cfi_read_next_of_cie(const struct cfi_record *record, struct cfi_fde *fde)
{
	struct reader in = record->body;
	const char *error = cfi_read_pointer(&in, fde->address_encoding, fde->bias, &fde->start);

	if (!error)
		error = read_encoded_number(&in, fde->address_encoding, &fde->size);
	if (!error && fde->has_data) {
		struct reader data = reader_part(&in, reader_uleb(&in));

		/* V8 names an LSDA encoding of "omit", and writes no data. */
		error = in.failed ? cut_short
				  : read_handler_pointer(&data, fde->lsda_encoding, fde->bias,
							 &fde->traits.lsda);
	}
	fde->rules = in;
	return error;
}

const char *cfi_read_fde(const struct cfi_section *section, const struct cfi_record *record,
			 struct cfi_fde *fde)
{
	struct cfi_record cie;

	if (cfi_read_record(section, record->cie, &cie) || cie.kind != CFI_CIE)
		return "points to no CIE";
	*fde = (struct cfi_fde){.lsda_encoding = DW_EH_PE_omit,
				.bias = section->address - (uintptr_t)section->bytes};

	const char *error = read_cie(cie.body, fde);

	if (!error && (fde->address_encoding & DW_EH_PE_indirect))
		error = "has an indirect start address";
	return error ? error : cfi_read_next_of_cie(record, fde);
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

bool cfi_next_change(struct cfi_changes *changes, struct unwind_change *change)
{
	return decode_change(changes, change);
}
