#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/object/units.h"

enum { OFFSET_SIZE = 4, ADDRESS_SIZE = 8 };

const char *dwarf_take_string(struct reader *in)
{
	const uint8_t *end = memchr(in->at, 0, reader_left(in));

	return (const char *)reader_take(in, end ? (uint64_t)(end - in->at) + 1 : UINT64_MAX);
}

/* 0 for the forms whose size varies. */
static const uint8_t fixed_sizes[] = {
	[DW_FORM_addr] = 8,	[DW_FORM_data1] = 1,	  [DW_FORM_data2] = 2,
	[DW_FORM_data4] = 4,	[DW_FORM_data8] = 8,	  [DW_FORM_flag] = 1,
	[DW_FORM_strp] = 4,	[DW_FORM_line_strp] = 4,  [DW_FORM_ref1] = 1,
	[DW_FORM_ref2] = 2,	[DW_FORM_ref4] = 4,	  [DW_FORM_ref8] = 8,
	[DW_FORM_ref_sig8] = 8, [DW_FORM_sec_offset] = 4, [DW_FORM_strx1] = 1,
	[DW_FORM_strx2] = 2,	[DW_FORM_strx3] = 3,	  [DW_FORM_strx4] = 4,
	[DW_FORM_addrx1] = 1,	[DW_FORM_addrx2] = 2,	  [DW_FORM_addrx3] = 3,
	[DW_FORM_addrx4] = 4,
};

static uint64_t size_to_skip(struct reader *in, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
		return 0;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_block1:
		return reader_u8(in);
	case DW_FORM_block2:
		return reader_u16(in);
	case DW_FORM_block4:
		return reader_u32(in);
	case DW_FORM_block:
	case DW_FORM_exprloc:
		return reader_uleb(in);
	default:
		return UINT64_MAX;
	}
}

struct form_value form_read(const struct source_unit *unit, struct reader *in, uint64_t form)
{
	if (form < COUNT_OF(fixed_sizes) && fixed_sizes[form])
		return (struct form_value){form, reader_unsigned(in, fixed_sizes[form])};
	switch (form) {
	case DW_FORM_string:
		return (struct form_value){form, (uintptr_t)dwarf_take_string(in)};
	case DW_FORM_ref_addr:
		return (struct form_value){
			form, reader_unsigned(in, unit->version > 2 ? OFFSET_SIZE : ADDRESS_SIZE)};
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
		return (struct form_value){form, reader_leb(in, form == DW_FORM_sdata)};
	default:
		reader_take(in, size_to_skip(in, form));
		return (struct form_value){form, 0};
	}
}

const char *form_string(const struct source_unit *unit, struct form_value value)
{
	const struct reader *sections = unit->input->sections;

	if (value.form == DW_FORM_string)
		return (const char *)(uintptr_t)value.number;
	if (value.form == DW_FORM_strp || value.form == DW_FORM_line_strp)
		return string_in_table(
			sections[value.form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR],
			value.number);
	if (value.form != DW_FORM_strx &&
	    (value.form < DW_FORM_strx1 || value.form > DW_FORM_strx4))
		return NULL;

	struct reader in = dwarf_section_at(unit->input, DEBUG_STR_OFFSETS,
					    unit->strings_base + value.number * OFFSET_SIZE);
	uint32_t offset = reader_u32(&in);

	return in.failed ? NULL : string_in_table(sections[DEBUG_STR], offset);
}

bool form_address(const struct source_unit *unit, struct form_value value, uint64_t *address)
{
	*address = value.number;
	if (value.form != DW_FORM_addrx &&
	    (value.form < DW_FORM_addrx1 || value.form > DW_FORM_addrx4))
		return value.form == DW_FORM_addr;

	struct reader in = dwarf_section_at(unit->input, DEBUG_ADDR,
					    unit->addresses_base + value.number * ADDRESS_SIZE);

	*address = reader_u64(&in);
	return !in.failed;
}

bool form_reference(const struct source_unit *unit, struct form_value value, uint64_t *offset)
{
	*offset = value.number + (value.form == DW_FORM_ref_addr ? 0 : unit->offset);
	return value.form >= DW_FORM_ref_addr && value.form <= DW_FORM_ref_udata;
}
