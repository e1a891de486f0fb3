#include "tests/unit/readback.h"

#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>

static Dwarf_Error error;

/* False for "no entry". */
static bool found(int result)
{
	if (result == DW_DLV_ERROR)
		fail_msg("libdwarf: %s", dwarf_errmsg(error));
	return result == DW_DLV_OK;
}

void append(char answer[ANSWER_SIZE], const char *format, ...)
{
	size_t used = strlen(answer);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(answer + used, ANSWER_SIZE - used, format, arguments);
	va_end(arguments);
}

static Elf_Scn *section_named(Elf *elf, const char *name)
{
	size_t names = elf64_getehdr(elf)->e_shstrndx;
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (!strcmp(elf_strptr(elf, names, elf64_getshdr(section)->sh_name), name))
			break;
	require(section);
	return section;
}

static const char *string_at(const struct readback *image, size_t offset)
{
	const char *text =
		elf_strptr(image->elf, elf_ndxscn(section_named(image->elf, ".strtab")), offset);

	require(text);
	return text;
}

static void read_symbols(struct readback *image)
{
	const Elf64_Shdr *text = elf64_getshdr(section_named(image->elf, ".text"));
	Elf_Data *data = elf_getdata(section_named(image->elf, ".symtab"), NULL);

	require(data);
	assert_int_equal(elf64_getehdr(image->elf)->e_type, ET_DYN);
	assert_int_equal(text->sh_type, SHT_NOBITS);
	image->text =
		(struct named_range){.start = text->sh_addr, .end = text->sh_addr + text->sh_size};
	for (size_t i = 0; i < data->d_size / sizeof(Elf64_Sym); i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)data->d_buf + i;

		if (symbol->st_shndx == SHN_UNDEF)
			assert_int_equal(symbol->st_name, 0);
		else
			ARRAY_PUSH(&image->symbols,
				   (struct named_range){symbol->st_value,
							symbol->st_value + symbol->st_size,
							string_at(image, symbol->st_name), 0, i});
	}
}

static uint64_t number_of(Dwarf_Die entry, Dwarf_Half name)
{
	Dwarf_Attribute attribute;
	Dwarf_Unsigned number = 0;
	Dwarf_Half form;

	require(found(dwarf_attr(entry, name, &attribute, &error)));
	require(found(dwarf_whatform(attribute, &form, &error)));
	if (form == DW_FORM_addr)
		found(dwarf_formaddr(attribute, &number, &error));
	else if (form == DW_FORM_ref4 || form == DW_FORM_sec_offset)
		found(dwarf_global_formref(attribute, &number, &error));
	else
		found(dwarf_formudata(attribute, &number, &error));
	dwarf_dealloc_attribute(attribute);
	return number;
}

static Dwarf_Die entry_at(const struct readback *image, Dwarf_Off offset)
{
	Dwarf_Die entry;

	require(found(dwarf_offdie_b(image->dwarf.debug, offset, true, &entry, &error)));
	return entry;
}

static Dwarf_Half tag_of(Dwarf_Die entry)
{
	Dwarf_Half tag = 0;

	found(dwarf_tag(entry, &tag, &error));
	return tag;
}

static const char *name_of(Dwarf_Die entry)
{
	char *name = NULL;

	if (found(dwarf_diename(entry, &name, &error)) ||
	    found(dwarf_die_text(entry, DW_AT_linkage_name, &name, &error)))
		return name;
	return "";
}

static Dwarf_Die first_child(Dwarf_Die entry)
{
	Dwarf_Die child;

	return found(dwarf_child(entry, &child, &error)) ? child : NULL;
}

/* Frees the entry. */
static Dwarf_Die next_sibling(const struct readback *image, Dwarf_Die entry)
{
	Dwarf_Die next;
	bool more = found(dwarf_siblingof_b(image->dwarf.debug, entry, true, &next, &error));

	if (entry)
		dwarf_dealloc_die(entry);
	return more ? next : NULL;
}

static void read_subprograms(struct readback *image, Dwarf_Die unit)
{
	for (Dwarf_Die entry = first_child(unit); entry; entry = next_sibling(image, entry)) {
		Dwarf_Addr start;
		Dwarf_Off offset;

		if (tag_of(entry) != DW_TAG_subprogram ||
		    !found(dwarf_lowpc(entry, &start, &error)))
			continue;
		found(dwarf_dieoffset(entry, &offset, &error));
		ARRAY_PUSH(&image->subprograms,
			   (struct named_range){start, start + number_of(entry, DW_AT_high_pc),
						name_of(entry), offset, 0});
	}
}

static void read_rows(struct readback *image, Dwarf_Die unit)
{
	Dwarf_Line_Context context;
	Dwarf_Unsigned version;
	Dwarf_Small tables;
	Dwarf_Line *lines;
	Dwarf_Signed count;

	require(found(dwarf_srcfiles(unit, &image->files, &image->file_count, &error)));
	require(found(dwarf_srclines_b(unit, &version, &tables, &context, &error)));
	require(found(dwarf_srclines_from_linecontext(context, &lines, &count, &error)));
	for (Dwarf_Signed i = 0; i < count; i++) {
		Dwarf_Unsigned file, line, column;
		Dwarf_Addr start, end;
		Dwarf_Bool ends;

		found(dwarf_lineendsequence(lines[i], &ends, &error));
		if (ends)
			continue;
		require(i + 1 < count);
		found(dwarf_lineaddr(lines[i], &start, &error));
		found(dwarf_lineaddr(lines[i + 1], &end, &error));
		found(dwarf_line_srcfileno(lines[i], &file, &error));
		found(dwarf_lineno(lines[i], &line, &error));
		found(dwarf_lineoff_b(lines[i], &column, &error));
		assert_true(start < end);
		ARRAY_PUSH(&image->rows, (struct line_row){start, end, file, line, column});
	}
	dwarf_srclines_dealloc_b(context);
}

static void read_fdes(struct readback *image)
{
	if (!found(dwarf_get_fde_list_eh(image->dwarf.debug, &image->cies, &image->cie_count,
					 &image->fdes, &image->fde_count, &error)))
		return;
	for (Dwarf_Signed i = 0; i < image->fde_count; i++) {
		Dwarf_Unsigned size;
		Dwarf_Addr start;

		found(dwarf_get_fde_range(image->fdes[i], &start, &size, NULL, NULL, NULL, NULL,
					  NULL, &error));
		if (size)
			ARRAY_PUSH(&image->fde_ranges, (struct named_range){start, start + size,
									    NULL, (Dwarf_Off)i, 0});
	}
}

void readback_open(struct readback *image, const void *bytes, size_t size)
{
	Dwarf_Unsigned next;

	*image = (struct readback){.copy = memcpy(allocate(1, size), bytes, size)};
	elf_version(EV_CURRENT);
	image->elf = elf_memory(image->copy, size);
	require(image->elf && elf64_getehdr(image->elf));
	read_symbols(image);
	assert_int_equal(dwarf_session_init(&image->dwarf, image->elf), DW_DLV_OK);
	require(found(dwarf_next_cu_header_d(image->dwarf.debug, true, NULL, NULL, NULL, NULL, NULL,
					     NULL, NULL, NULL, &next, NULL, &error)));

	Dwarf_Die unit = next_sibling(image, NULL);

	read_subprograms(image, unit);
	read_rows(image, unit);
	read_fdes(image);
	dwarf_dealloc_die(unit);
}

void readback_close(struct readback *image)
{
	Dwarf_Debug debug = image->dwarf.debug;

	for (Dwarf_Signed i = 0; i < image->file_count; i++)
		dwarf_dealloc(debug, image->files[i], DW_DLA_STRING);
	dwarf_dealloc(debug, image->files, DW_DLA_LIST);
#ifdef DW_LIBDWARF_VERSION_MAJOR
#define dwarf_fde_cie_list_dealloc dwarf_dealloc_fde_cie_list
#endif
	if (image->cies)
		dwarf_fde_cie_list_dealloc(debug, image->cies, image->cie_count, image->fdes,
					   image->fde_count);
	dwarf_session_deinit(&image->dwarf);
	elf_end(image->elf);
	free(image->copy);
	free(image->symbols.items);
	free(image->subprograms.items);
	free(image->fde_ranges.items);
	free(image->rows.items);
}

const struct named_range *range_holding(const struct named_range *ranges, size_t count,
					uint64_t address)
{
	const struct named_range *holder = NULL;

	for (size_t i = 0; i < count; i++) {
		if (address < ranges[i].start || address >= ranges[i].end)
			continue;
		assert_null(holder);
		holder = &ranges[i];
	}
	return holder;
}

static void append_place(const struct readback *image, char *answer, uint64_t file, uint64_t line,
			 uint64_t column)
{
	require(file < (uint64_t)image->file_count);

	/* libdwarf puts a slash after the directory even if that is empty. */
	const char *name = image->files[file] + (image->files[file][0] == '/');

	if (line && file)
		append(answer, " %s:%" PRIu64 ":%" PRIu64, name, line, column);
}

static bool ranges_hold(Dwarf_Die entry, uint64_t address)
{
	Dwarf_Unsigned count, offset, start, end, raw;
	Dwarf_Attribute attribute;
	Dwarf_Rnglists_Head list;
	Dwarf_Bool unavailable;
	unsigned length, kind;
	bool holds = false;

	require(found(dwarf_attr(entry, DW_AT_ranges, &attribute, &error)));
	require(found(dwarf_rnglists_get_rle_head(attribute, DW_FORM_sec_offset,
						  number_of(entry, DW_AT_ranges), &list, &count,
						  &offset, &error)));
	for (Dwarf_Unsigned i = 0; i < count; i++) {
		found(dwarf_get_rnglists_entry_fields_a(list, i, &length, &kind, &raw, &raw,
							&unavailable, &start, &end, &error));
		holds |= kind == DW_RLE_offset_pair && address >= start && address < end;
	}
	dwarf_dealloc_rnglists_head(list);
	dwarf_dealloc_attribute(attribute);
	return holds;
}

static void append_variable(const struct readback *image, char *answer, Dwarf_Die variable)
{
	Dwarf_Die type = entry_at(image, number_of(variable, DW_AT_type));
	const char *type_name = name_of(type);

	if (tag_of(type) == DW_TAG_typedef) {
		Dwarf_Off target = number_of(type, DW_AT_type);

		dwarf_dealloc_die(type);
		type = entry_at(image, target);
	}
	append(answer, "%s%s/%" PRIu64 " ", tag_of(variable) == DW_TAG_variable ? "" : "*",
	       name_of(variable), number_of(type, DW_AT_byte_size));
	if (tag_of(type) == DW_TAG_structure_type) {
		Dwarf_Die member = first_child(type);
		Dwarf_Die pointer = entry_at(image, number_of(member, DW_AT_type));

		append(answer, "%s.%s ", type_name, name_of(member));
		assert_int_equal(number_of(pointer, DW_AT_type), number_of(variable, DW_AT_type));
		dwarf_dealloc_die(pointer);
		dwarf_dealloc_die(member);
	}
	dwarf_dealloc_die(type);
}

/* Appends the scope's variables. Returns the offset of its call or block at the address, or 0. */
static Dwarf_Off read_scope(const struct readback *image, Dwarf_Off offset, uint64_t address,
			    char *variables)
{
	Dwarf_Die scope = entry_at(image, offset);
	Dwarf_Off inner = 0;

	for (Dwarf_Die entry = first_child(scope); entry; entry = next_sibling(image, entry)) {
		if (tag_of(entry) == DW_TAG_variable || tag_of(entry) == DW_TAG_formal_parameter)
			append_variable(image, variables, entry);
		if ((tag_of(entry) == DW_TAG_inlined_subroutine ||
		     tag_of(entry) == DW_TAG_lexical_block) &&
		    ranges_hold(entry, address)) {
			assert_int_equal(inner, 0);
			found(dwarf_dieoffset(entry, &inner, &error));
		}
	}
	dwarf_dealloc_die(scope);
	return inner;
}

void readback_stack(struct readback *image, uint64_t address, char answer[ANSWER_SIZE])
{
	const struct named_range *function =
		range_holding(image->subprograms.items, image->subprograms.count, address);
	char variables[ANSWER_SIZE] = "";
	Dwarf_Off scope = function ? function->entry : 0;

	snprintf(answer, ANSWER_SIZE, "%s", function ? function->name : "");
	while (scope && (scope = read_scope(image, scope, address, variables))) {
		Dwarf_Die call = entry_at(image, scope);

		if (tag_of(call) == DW_TAG_lexical_block) {
			append(variables, "| ");
			dwarf_dealloc_die(call);
			continue;
		}

		Dwarf_Die callee = entry_at(image, number_of(call, DW_AT_abstract_origin));

		append_place(image, answer, number_of(call, DW_AT_call_file),
			     number_of(call, DW_AT_call_line), number_of(call, DW_AT_call_column));
		append(answer, "{%s};%s", variables, name_of(callee));
		variables[0] = '\0';
		dwarf_dealloc_die(call);
		dwarf_dealloc_die(callee);
	}
	for (size_t i = 0; i < image->rows.count; i++) {
		const struct line_row *row = &image->rows.items[i];

		if (address >= row->start && address < row->end)
			append_place(image, answer, row->file, row->line, row->column);
	}
	if (function)
		append(answer, "{%s};", variables);
}

void readback_rules(struct readback *image, uint64_t address, char answer[ANSWER_SIZE])
{
	const struct named_range *fde =
		range_holding(image->fde_ranges.items, image->fde_ranges.count, address);
	Dwarf_Regtable_Entry3 rules[32];
	Dwarf_Regtable3 table = {.rt3_reg_table_size = COUNT_OF(rules), .rt3_rules = rules};
	Dwarf_Addr row;

#ifdef DW_LIBDWARF_VERSION_MAJOR
#define dw_offset_or_block_len dw_offset
#endif
	answer[0] = '\0';
	if (!fde)
		return;
	require(found(dwarf_get_fde_info_for_all_regs3(image->fdes[fde->entry], address, &table,
						       &row, &error)));
	append(answer, "%u%+d", table.rt3_cfa_rule.dw_regnum,
	       (int)table.rt3_cfa_rule.dw_offset_or_block_len);
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].dw_offset_relevant)
			append(answer, " %zu@%d", i, (int)rules[i].dw_offset_or_block_len);
}

/* From the format's documentation, on purpose without the library's structs. */
void readback_notes(struct readback *image, size_t symbol, char answer[ANSWER_SIZE])
{
	Elf_Data *data = elf_rawdata(section_named(image->elf, ".jitreg.deopt"), NULL);
	const uint8_t *at = data->d_buf;
	uint16_t header[8];

	memcpy(header, at, sizeof header);
	assert_memory_equal(at, "JRDO\1\0", 6);
	at += header[3];
	while (--symbol)
		at += header[4] + load_u32(at + 8) * header[5] + load_u32(at + 12) * header[6];

	const uint8_t *inlines = at + header[4];
	const uint8_t *deopt = inlines + load_u32(at + 8) * header[5];

	snprintf(answer, ANSWER_SIZE, "%u;", at[0]);
	for (uint32_t left = load_u32(at + 12); left; left--, deopt += header[6]) {
		const uint8_t *place = deopt + 12;

		require(deopt + header[6] <= (uint8_t *)data->d_buf + data->d_size);
		append(answer, "%u %u %u %s", load_u32(deopt), load_u32(deopt + 4), deopt[22],
		       string_at(image, load_u32(deopt + 8)));
		for (uint32_t id = load_u32(deopt + 20) & 0xffff; id;) {
			const uint8_t *call = inlines + (id - 1) * header[5];

			append(answer, " in %s", string_at(image, load_u32(call)));
			append_place(image, answer, load_u32(call + 4) & 0xffff, load_u32(place),
				     load_u32(place + 4));
			id = load_u32(call + 4) >> 16;
			place = call + 12;
		}
		append_place(image, answer, load_u32(at) >> 16, load_u32(place),
			     load_u32(place + 4));
		append(answer, ";");
	}
}
