#include "tools/native/source-lines.h"

#include "runtimes/support/parse.h"
#include "tools/native/dwarf-entries.h"
#include "tools/native/line-files.h"
#include "tools/target/elf-facts.h"

enum { NESTING_LIMIT = 1024, NO_SCOPE = UINT32_MAX };

struct line_row {
	uint64_t start, end;
	uint32_t file, line, column;
};

/* A function, or a call that was inlined into the scope parent. */
struct scope {
	Dwarf_Off entry;
	uint32_t parent;
};

struct unit {
	Dwarf_Off entry;
	uint64_t base;
	bool is_read;
	const char *folder;  /* Of the compilation, or NULL. */
	unsigned first_file; /* The number of files[0]. */
	char **files;
	Dwarf_Signed file_count;
	ARRAY(struct line_row) rows; /* In order of address. */
	ARRAY(struct scope) scopes;  /* Each comes before those inside it. */
	struct entry_ranges scope_ranges;
};

struct source_lines {
	struct dwarf_session dwarf;
	Elf_Scn *line_tables;
	ARRAY(struct unit) units;
	struct entry_ranges unit_ranges;
};

static void list_units(struct source_lines *lines)
{
	struct dwarf_session *dwarf = &lines->dwarf;
	Dwarf_Unsigned next;
	Dwarf_Die entry;

	while (SUCCEEDS(dwarf_next_cu_header_d, dwarf->debug, true, NULL, NULL, NULL, NULL, NULL,
			NULL, NULL, NULL, &next, NULL)) {
		Dwarf_Addr base;
		Dwarf_Off offset;

		if (!SUCCEEDS(dwarf_siblingof_b, dwarf->debug, NULL, true, &entry))
			continue;
		if (!SUCCEEDS(dwarf_lowpc, entry, &base))
			base = 0;
		if (SUCCEEDS(dwarf_dieoffset, entry, &offset)) {
			entry_add_ranges(dwarf, entry, base, lines->units.count,
					 &lines->unit_ranges);
			ARRAY_PUSH(&lines->units, (struct unit){offset, .base = base});
		}
		dwarf_dealloc_die(entry);
	}
	entry_ranges_sort(&lines->unit_ranges);
}

struct source_lines *source_lines_create(Elf *elf)
{
	if (!elf || !elf_section_named(elf, ".debug_info"))
		return NULL;

	struct source_lines *lines = allocate(1, sizeof *lines);

	lines->line_tables = elf_section_named(elf, ".debug_line");
	if (dwarf_session_init(&lines->dwarf, elf) == DW_DLV_OK)
		list_units(lines);
	return lines;
}

void source_lines_destroy(struct source_lines *lines)
{
	if (!lines)
		return;
	for (size_t i = 0; i < lines->units.count; i++) {
		struct unit *unit = &lines->units.items[i];

		for (Dwarf_Signed k = 0; k < unit->file_count; k++)
			dwarf_dealloc(lines->dwarf.debug, unit->files[k], DW_DLA_STRING);
		if (unit->files)
			dwarf_dealloc(lines->dwarf.debug, unit->files, DW_DLA_LIST);
		free(unit->rows.items);
		free(unit->scopes.items);
		free(unit->scope_ranges.list.items);
	}
	free(lines->units.items);
	free(lines->unit_ranges.list.items);
	dwarf_session_deinit(&lines->dwarf);
	free(lines);
}

static void add_rows(struct dwarf_session *dwarf, struct unit *unit, Dwarf_Line *rows,
		     Dwarf_Signed count, struct line_files files)
{
	bool starts_sequence = true, is_dropped = false;

	for (Dwarf_Signed i = 0; i + 1 < count; i++) {
		Dwarf_Unsigned file, line, column;
		Dwarf_Addr start, end;
		Dwarf_Bool ends;
		bool has_first_file = next_row_has_first_file(&files);

		if (!SUCCEEDS(dwarf_lineendsequence, rows[i], &ends) ||
		    !SUCCEEDS(dwarf_lineaddr, rows[i], &start))
			return;
		/* A linker leaves the rows of code that it has dropped, from address 0 on. */
		is_dropped = starts_sequence ? !start : is_dropped;
		starts_sequence = ends;
		if (!ends && !is_dropped && SUCCEEDS(dwarf_lineaddr, rows[i + 1], &end) &&
		    start < end && SUCCEEDS(dwarf_line_srcfileno, rows[i], &file) &&
		    SUCCEEDS(dwarf_lineno, rows[i], &line) &&
		    SUCCEEDS(dwarf_lineoff_b, rows[i], &column))
			ARRAY_PUSH(&unit->rows,
				   (struct line_row){start, end, has_first_file ? 1 : file, line,
						     column});
	}
}

/* After libdwarf has loaded the section, which unpacks it. */
static struct line_files files_of_rows(struct source_lines *lines, Dwarf_Die entry)
{
	Elf_Data *data = elf_rawdata(lines->line_tables, NULL);
	struct reader in =
		data && data->d_buf ? reader_over(data->d_buf, data->d_size) : (struct reader){0};

	return in.at && reader_take(&in, entry_number(&lines->dwarf, entry, DW_AT_stmt_list))
		       ? line_files_of(in)
		       : (struct line_files){0};
}

static void read_rows(struct source_lines *lines, struct unit *unit, Dwarf_Die entry)
{
	struct dwarf_session *dwarf = &lines->dwarf;
	Dwarf_Line_Context context;
	Dwarf_Unsigned version;
	Dwarf_Small tables;
	Dwarf_Signed count;
	Dwarf_Line *rows;
	char *folder;

	if (SUCCEEDS(dwarf_die_text, entry, DW_AT_comp_dir, &folder))
		unit->folder = folder;
	if (!SUCCEEDS(dwarf_srclines_b, entry, &version, &tables, &context))
		return;
	unit->first_file = version < 5;
	if (SUCCEEDS(dwarf_srclines_from_linecontext, context, &rows, &count))
		add_rows(dwarf, unit, rows, count, files_of_rows(lines, entry));
	dwarf_srclines_dealloc_b(context);
	ARRAY_SORT_BY(&unit->rows, start);
	if (!SUCCEEDS(dwarf_srcfiles, entry, &unit->files, &unit->file_count)) {
		unit->files = NULL;
		unit->file_count = 0;
	}
}

/* Returns the scope that the entry's children are in. */
static uint32_t add_scope(struct dwarf_session *dwarf, struct unit *unit, Dwarf_Die entry,
			  uint32_t parent)
{
	size_t range_count = unit->scope_ranges.list.count;
	Dwarf_Off offset;
	Dwarf_Half tag;

	if (!SUCCEEDS(dwarf_tag, entry, &tag) ||
	    (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) ||
	    !SUCCEEDS(dwarf_dieoffset, entry, &offset))
		return parent;
	entry_add_ranges(dwarf, entry, unit->base, unit->scopes.count, &unit->scope_ranges);
	if (tag == DW_TAG_subprogram && unit->scope_ranges.list.count == range_count)
		return NO_SCOPE;
	ARRAY_PUSH(&unit->scopes,
		   (struct scope){offset, tag == DW_TAG_subprogram ? NO_SCOPE : parent});
	return unit->scopes.count - 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_LIMIT bounds it. */
static void read_scopes(struct dwarf_session *dwarf, struct unit *unit, Dwarf_Die outer,
			uint32_t parent, int depth)
{
	Dwarf_Die entry, next;
	bool has_entry = depth < NESTING_LIMIT && SUCCEEDS(dwarf_child, outer, &entry);

	for (; has_entry; entry = next) {
		read_scopes(dwarf, unit, entry, add_scope(dwarf, unit, entry, parent), depth + 1);
		next = NULL;
		has_entry = SUCCEEDS(dwarf_siblingof_b, dwarf->debug, entry, true, &next);
		dwarf_dealloc_die(entry);
	}
}

static struct unit *unit_at(struct source_lines *lines, uint64_t address)
{
	const struct entry_range *range = entry_ranges_find(&lines->unit_ranges, address);
	struct unit *unit = range ? &lines->units.items[range->owner] : NULL;
	Dwarf_Die entry = unit && !unit->is_read ? entry_at(&lines->dwarf, unit->entry) : NULL;

	if (entry) {
		unit->is_read = true;
		read_rows(lines, unit, entry);
		read_scopes(&lines->dwarf, unit, entry, NO_SCOPE, 0);
		entry_ranges_sort(&unit->scope_ranges);
		dwarf_dealloc_die(entry);
	}
	return unit;
}

/* DWARF 5 lists the folder of the compilation again, and libdwarf joins the two if it is relative.
 */
static const char *file_name(const struct unit *unit, const char *joined)
{
	const char *rest =
		unit->folder && *unit->folder == '.' ? after_prefix(joined, unit->folder) : NULL;
	const char *again = rest && *rest == '/' ? after_prefix(rest + 1, unit->folder) : NULL;

	return again && *again == '/' ? rest + 1 : joined;
}

static struct runtime_call call_at(const struct unit *unit, struct line_row place,
				   struct intern_table *texts)
{
	uint64_t file = (uint64_t)place.file - unit->first_file;

	if (!place.line || file >= (uint64_t)unit->file_count)
		return (struct runtime_call){0};
	return (struct runtime_call){
		.file = intern_string(texts, file_name(unit, unit->files[file])),
		.line = place.line,
		.column = place.column};
}

static struct line_row place_of_call(struct dwarf_session *dwarf, Dwarf_Off offset)
{
	Dwarf_Die entry = entry_at(dwarf, offset);
	struct line_row place = {0};

	if (entry) {
		place.file = entry_number(dwarf, entry, DW_AT_call_file);
		place.line = entry_number(dwarf, entry, DW_AT_call_line);
		place.column = entry_number(dwarf, entry, DW_AT_call_column);
		dwarf_dealloc_die(entry);
	}
	return place;
}

void source_lines_find(struct source_lines *lines, uint64_t address, struct runtime_calls *calls)
{
	struct unit *unit = lines ? unit_at(lines, address) : NULL;

	if (!unit) {
		ARRAY_PUSH(&calls->list, (struct runtime_call){0});
		return;
	}

	const struct entry_range *range = entry_ranges_find(&unit->scope_ranges, address);
	size_t before = ARRAY_COUNT_BELOW(&unit->rows, .start, address + 1);
	struct line_row place = before ? unit->rows.items[before - 1] : (struct line_row){0};
	struct scope scope = range ? unit->scopes.items[range->owner] : (struct scope){0, NO_SCOPE};

	if (address >= place.end)
		place.line = 0;
	for (;; scope = unit->scopes.items[scope.parent]) {
		struct runtime_call call = call_at(unit, place, calls->texts);
		char *name = entry_function_name(&lines->dwarf, scope.entry);

		call.name = intern_string(calls->texts, name);
		call.is_inlined = scope.parent != NO_SCOPE;
		free(name);
		ARRAY_PUSH(&calls->list, call);
		if (!call.is_inlined)
			return;
		place = place_of_call(&lines->dwarf, scope.entry);
	}
}
