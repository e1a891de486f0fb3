#include "tools/native/dwarf-entries.h"

#include "tools/native/demangle.h"

/* From a call to its function, and on to the declaration. Damage could make a ring. */
enum { REFERENCE_LIMIT = 8 };

Dwarf_Die entry_at(struct dwarf_session *dwarf, Dwarf_Off offset)
{
	Dwarf_Die entry;

	return SUCCEEDS(dwarf_offdie_b, dwarf->debug, offset, true, &entry) ? entry : NULL;
}

static uint64_t number_of(struct dwarf_session *dwarf, Dwarf_Attribute attribute, Dwarf_Half *form)
{
	Dwarf_Unsigned number = 0;
	Dwarf_Signed constant;

	if (!SUCCEEDS(dwarf_whatform, attribute, form))
		return 0;
	switch (*form) {
	case DW_FORM_GNU_ref_alt: /* These lead into another file. */
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 0;
	case DW_FORM_implicit_const: /* libdwarf 20210528 gives this only as a signed number. */
		return SUCCEEDS(dwarf_formsdata, attribute, &constant) ? (uint64_t)constant : 0;
	case DW_FORM_ref_addr ... DW_FORM_ref_udata:
	case DW_FORM_sec_offset:
		return SUCCEEDS(dwarf_global_formref, attribute, &number) ? number : 0;
	default:
		return SUCCEEDS(dwarf_formudata, attribute, &number) ? number : 0;
	}
}

uint64_t entry_number(struct dwarf_session *dwarf, Dwarf_Die entry, Dwarf_Half name)
{
	Dwarf_Attribute attribute;
	Dwarf_Half form;

	if (!SUCCEEDS(dwarf_attr, entry, name, &attribute))
		return 0;

	uint64_t number = number_of(dwarf, attribute, &form);

	dwarf_dealloc_attribute(attribute);
	return number;
}

char *entry_function_name(struct dwarf_session *dwarf, Dwarf_Off offset)
{
	char *name = NULL, *demangled = NULL, *text;
	Dwarf_Die entry;

	for (int i = 0;
	     i < REFERENCE_LIMIT && offset && !demangled && (entry = entry_at(dwarf, offset));
	     i++) {
		if (SUCCEEDS(dwarf_die_text, entry, DW_AT_linkage_name, &text) ||
		    SUCCEEDS(dwarf_die_text, entry, DW_AT_MIPS_linkage_name, &text))
			demangled = demangle(text);
		if (!name && SUCCEEDS(dwarf_diename, entry, &text))
			name = text;
		offset = entry_number(dwarf, entry, DW_AT_abstract_origin)
				 ?: entry_number(dwarf, entry, DW_AT_specification);
		dwarf_dealloc_die(entry);
	}
	return demangled || !name ? demangled : copy_string(name);
}

/* A linker leaves the entries of code that it has dropped, at address 0. */
static void add_range(struct entry_ranges *ranges, uint64_t start, uint64_t end, uint32_t owner)
{
	if (start && start < end)
		ARRAY_PUSH(&ranges->list, (struct entry_range){start, end, .owner = owner});
}

static void add_version_5_list(struct dwarf_session *dwarf, Dwarf_Attribute attribute,
			       uint32_t owner, struct entry_ranges *ranges)
{
	Dwarf_Unsigned count, ignored, start, end;
	Dwarf_Rnglists_Head list;
	Dwarf_Bool unavailable;
	Dwarf_Half form = 0;
	unsigned length, kind;
	uint64_t place = number_of(dwarf, attribute, &form);

	if (!SUCCEEDS(dwarf_rnglists_get_rle_head, attribute, form, place, &list, &count, &ignored))
		return;
	for (Dwarf_Unsigned i = 0; i < count; i++)
		if (SUCCEEDS(dwarf_get_rnglists_entry_fields_a, list, i, &length, &kind, &ignored,
			     &ignored, &unavailable, &start, &end) &&
		    !unavailable && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address &&
		    kind != DW_RLE_base_addressx)
			add_range(ranges, start, end, owner);
	dwarf_dealloc_rnglists_head(list);
}

static void add_version_4_list(struct dwarf_session *dwarf, Dwarf_Die entry, uint64_t base,
			       uint32_t owner, struct entry_ranges *ranges)
{
	Dwarf_Off place = entry_number(dwarf, entry, DW_AT_ranges);
	Dwarf_Ranges *list;
	Dwarf_Unsigned size;
	Dwarf_Signed count;

	if (!SUCCEEDS(dwarf_get_ranges_b, dwarf->debug, place, entry, &place, &list, &count, &size))
		return;
	for (Dwarf_Signed i = 0; i < count; i++) {
		if (list[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
			base = list[i].dwr_addr2;
		else if (list[i].dwr_type == DW_RANGES_ENTRY)
			add_range(ranges, base + list[i].dwr_addr1, base + list[i].dwr_addr2,
				  owner);
	}
	dwarf_session_free_ranges(dwarf, list, count);
}

void entry_add_ranges(struct dwarf_session *dwarf, Dwarf_Die entry, uint64_t unit_base,
		      uint32_t owner, struct entry_ranges *ranges)
{
	Dwarf_Half form, version = 0, offset_size;
	enum Dwarf_Form_Class class;
	Dwarf_Attribute attribute;
	Dwarf_Addr start, end;

	if (SUCCEEDS(dwarf_attr, entry, DW_AT_ranges, &attribute)) {
		dwarf_get_version_of_die(entry, &version, &offset_size);
		if (version >= 5)
			add_version_5_list(dwarf, attribute, owner, ranges);
		else
			add_version_4_list(dwarf, entry, unit_base, owner, ranges);
		dwarf_dealloc_attribute(attribute);
	} else if (SUCCEEDS(dwarf_lowpc, entry, &start) &&
		   SUCCEEDS(dwarf_highpc_b, entry, &end, &form, &class)) {
		add_range(ranges, start, class == DW_FORM_CLASS_CONSTANT ? start + end : end,
			  owner);
	}
}

void entry_ranges_sort(struct entry_ranges *ranges)
{
	uint64_t reach = 0;

	ARRAY_SORT_BY(&ranges->list, start);
	for (size_t i = 0; i < ranges->list.count; i++) {
		reach = max_u64(reach, ranges->list.items[i].end);
		ranges->list.items[i].reach = reach;
	}
}

const struct entry_range *entry_ranges_find(const struct entry_ranges *ranges, uint64_t address)
{
	const struct entry_range *all = ranges->list.items, *best = NULL;
	size_t low = ARRAY_COUNT_BELOW(&ranges->list, .start, address + 1);

	while (low-- && all[low].reach > address)
		if (all[low].end > address && (!best || all[low].owner > best->owner))
			best = &all[low];
	return best;
}
