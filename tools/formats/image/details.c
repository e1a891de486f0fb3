#include "tools/formats/image/details.h"

#include "dwarfgen/image/abbreviations.h"
#include "dwarfgen/image/description.h"
#include "dwarfgen/image/entries/entries.h"
#include "dwarfgen/image/lines.h"

#include <errno.h>
#include <inttypes.h>

static int refuse_dwarf(const struct image_details *details, struct problem *problem)
{
	const char *reason = details->dwarf.error ? dwarf_errmsg(details->dwarf.error) : "";

	/* The first word is the error's name. The rest is about libdwarf's insides. */
	return refuse(problem, EINVAL, "has damaged DWARF%s%.*s", *reason ? ": " : "",
		      (int)strcspn(reason, " :("), reason);
}

static struct function_dwarf *function_starting_at(struct image_details *details, uint64_t start)
{
	const struct image_function *function = image_function_at(details->image, start);

	if (!function || function->start != start)
		return NULL;
	return &details->functions[function - details->image->functions.items];
}

/* A sequence sets its function's address ahead of all but flags. 0 for an erased one. */
static uint64_t sequence_address(struct reader in)
{
	while (reader_left(&in)) {
		uint8_t opcode = reader_u8(&in);

		if (opcode != 0)
			continue;

		struct reader extended = reader_part(&in, reader_uleb(&in));

		opcode = reader_u8(&extended);
		if (opcode == DW_LNE_set_address || opcode == DW_LNE_end_sequence)
			return reader_u64(&extended);
	}
	return 0;
}

static struct line_cursor cursor_over(struct reader lines, uint32_t code_size)
{
	return (struct line_cursor){.in = lines, .code_size = code_size, .state.line = 1};
}

/* Finds each function's part of a line program. libdwarf cannot read the rows: it refuses an
 * inlining id over 255, and keeps only 16 bits of a column. */
static void index_lines(struct image_details *details, struct reader section)
{
	struct reader unit = reader_part(&section, reader_u32(&section));

	reader_u32(&unit); /* The version and two sizes. */
	reader_take(&unit, reader_u32(&unit));
	for (struct line_cursor cursor = cursor_over(unit, UINT32_MAX); reader_left(&cursor.in);) {
		const uint8_t *begin = cursor.in.at;
		struct function_dwarf *owner =
			function_starting_at(details, sequence_address(cursor.in));
		struct jitreg_position position;

		while (lines_next(&cursor, &position) && position.line)
			continue;
		if (owner && !owner->lines.at)
			owner->lines = reader_over(begin, 0);
		if (owner && owner->lines.end == begin)
			owner->lines.end = cursor.in.at;
	}
}

/* Takes an entry, or a filler with what it covers. NULL if it is damaged. */
static const uint8_t *take_entry(struct reader *in)
{
	const uint8_t *entry = in->at;
	uint8_t abbreviation = reader_u8(in);

	if (abbreviation == ABBREV_FILLER)
		reader_take(in, reader_u32(in));
	else if (abbreviation < ABBREV_COUNT && entry_shapes[abbreviation].size)
		reader_take(in, entry_shapes[abbreviation].size - 1);
	else
		return NULL;
	return in->failed ? NULL : entry;
}

/* A function's entries end where its own, and the namespaces around that, are closed. */
static bool index_entries(struct image_details *details, uint64_t unit_offset)
{
	struct reader section = details->entries;

	reader_take(&section, unit_offset);

	const uint8_t *unit_start = section.at;
	struct reader in = reader_part(&section, reader_u32(&section));
	const uint8_t *own = NULL;
	size_t depth = 0;

	reader_take(&in, ENTRIES_HEAD_SIZE - sizeof(uint32_t));
	for (const uint8_t *first = in.at, *entry; (entry = take_entry(&in));) {
		if (*entry == ABBREV_END_OF_CHILDREN && !depth--)
			return true;
		depth += entry_shapes[*entry].has_children;
		own = entry_shapes[*entry].low_pc ? entry : own;
		if (depth || (!own && *entry != ABBREV_FILLER))
			continue;

		struct function_dwarf *function =
			own ? function_starting_at(details,
						   ((const struct function_entry *)own)->low_pc)
			    : NULL;

		if (function) {
			function->unit = (uint32_t)details->units.count - 1;
			function->unit_start = unit_start;
			function->entries = reader_over(first, (size_t)(in.at - first));
		}
		first = in.at;
		own = NULL;
	}
	return false;
}

static int index_unit(struct image_details *details, Dwarf_Die unit, struct reader lines)
{
	Dwarf_Error *error = &details->dwarf.error;
	struct unit_files files = {0};
	Dwarf_Attribute attribute;
	Dwarf_Off offset = 0;

	if (dwarf_attr(unit, DW_AT_stmt_list, &attribute, error) != DW_DLV_OK)
		return DW_DLV_ERROR;

	int status = dwarf_global_formref(attribute, &offset, error);

	dwarf_dealloc_attribute(attribute);
	reader_take(&lines, offset);
	/* libdwarf allocates for whatever counts a header gives. */
	if (status != DW_DLV_OK || !lines_head_is_whole(lines) ||
	    dwarf_srcfiles(unit, &files.names, &files.count, error) != DW_DLV_OK)
		return DW_DLV_ERROR;
	ARRAY_PUSH(&details->units, files);
	index_lines(details, lines);

	Dwarf_Off size;

	if (dwarf_die_CU_offset_range(unit, &offset, &size, error) != DW_DLV_OK)
		return DW_DLV_ERROR;
	return index_entries(details, offset) ? DW_DLV_OK : DW_DLV_ERROR;
}

/* DW_DLV_NO_ENTRY after the last. */
static int index_next_unit(struct image_details *details, struct reader lines)
{
	struct dwarf_session *dwarf = &details->dwarf;
	Dwarf_Die unit;
	int status = dwarf_next_cu_header_d(dwarf->debug, true, NULL, NULL, NULL, NULL, NULL, NULL,
					    NULL, NULL, NULL, NULL, &dwarf->error);

	if (status != DW_DLV_OK)
		return status;
	if (dwarf_siblingof_b(dwarf->debug, NULL, true, &unit, &dwarf->error) != DW_DLV_OK)
		return DW_DLV_ERROR;
	status = index_unit(details, unit, lines);
	dwarf_dealloc_die(unit);
	return status;
}

/* libdwarf crashes on a damaged header in these sections. */
static bool lists_are_whole(struct reader in)
{
	enum { LIST_VERSION = 5, ADDRESS_SIZE = 8 };

	while (reader_left(&in)) {
		struct reader unit = reader_part(&in, reader_u32(&in));
		uint16_t version = reader_u16(&unit);
		uint16_t address_size = reader_u16(&unit);
		uint32_t offset_count = reader_u32(&unit);

		if (version != LIST_VERSION || address_size != ADDRESS_SIZE || offset_count ||
		    unit.failed)
			return false;
	}
	return true;
}

int image_details_init(struct image_details *details, const struct image_reader *image,
		       struct problem *problem)
{
	struct reader lines;

	*details = (struct image_details){
		.image = image,
		.functions = allocate(image->functions.count, sizeof *details->functions),
	};
	if (image_section(image, ".debug_line", &lines, problem) ||
	    image_section(image, ".debug_info", &details->entries, problem))
		return -EINVAL;
	/* These two may be absent. */
	image_section(image, ".debug_rnglists", &details->range_lists, problem);
	image_section(image, ".debug_loclists", &details->location_lists, problem);
	if (!lists_are_whole(details->range_lists) || !lists_are_whole(details->location_lists))
		return refuse(problem, EINVAL, "has damaged lists of ranges or locations");

	int status = dwarf_session_init(&details->dwarf, image->elf);

	while (status == DW_DLV_OK)
		status = index_next_unit(details, lines);
	return status == DW_DLV_ERROR || !details->units.count ? refuse_dwarf(details, problem) : 0;
}

void image_details_deinit(struct image_details *details)
{
	for (size_t unit = 0; unit < details->units.count; unit++) {
		struct unit_files *files = &details->units.items[unit];

		for (Dwarf_Signed i = 0; i < files->count; i++)
			dwarf_dealloc(details->dwarf.debug, files->names[i], DW_DLA_STRING);
		dwarf_dealloc(details->dwarf.debug, files->names, DW_DLA_LIST);
	}
	dwarf_session_deinit(&details->dwarf);
	free(details->units.items);
	free(details->functions);
	free(details->positions.items);
	free(details->inlines.items);
	free(details->deopts.items);
	free(details->variables.items);
	free(details->locations.items);
	free(details->types.items);
	free(details->members.items);
	free(details->type_places.items);
	intern_deinit(&details->names);
}

const char *intern_joined(struct image_details *details, const char *first, const char *second)
{
	char *joined = allocate(strlen(first) + strlen(second) + 1, 1);

	stpcpy(stpcpy(joined, first), second);

	const char *kept = intern_string(&details->names, joined);

	free(joined);
	return kept;
}

static const char *file_name(const struct image_details *details,
			     const struct function_dwarf *dwarf, uint16_t number)
{
	const struct unit_files *files = &details->units.items[dwarf->unit];

	return dwarf->unit_start && number != NO_FILE && number < files->count
		       ? files->names[number]
		       : NULL;
}

static void read_notes(struct image_details *details, const struct image_function *function,
		       const struct function_dwarf *dwarf)
{
	const struct image_reader *image = details->image;

	details->inlines.count = details->deopts.count = 0;
	for (uint32_t i = 0; i < function->note.inline_count; i++) {
		struct inline_note note = image_inline_note(image, function, i);
		struct jitreg_inline call = {
			.name = image_string(image, note.name),
			.file = file_name(details, dwarf, note.file),
			.line = note.line,
			.parent = note.parent,
			.call_line = note.call_line,
			.call_column = note.call_column,
		};

		ARRAY_PUSH(&details->inlines, call);
	}
	for (uint32_t i = 0; i < function->note.deopt_count; i++) {
		struct deopt_note note = image_deopt_note(image, function, i);
		struct jitreg_deopt deopt = {
			.id = note.id,
			.offset = note.offset,
			.kind = note.kind,
			.reason = image_string(image, note.reason),
			.line = note.line,
			.column = note.column,
			.inlined = note.inlined,
		};

		ARRAY_PUSH(&details->deopts, deopt);
	}
}

int image_describe(struct image_details *details, const struct image_function *function,
		   bool with_variables, struct jitreg_code *code, struct problem *problem)
{
	const struct function_dwarf *dwarf =
		&details->functions[function - details->image->functions.items];
	struct line_cursor cursor = cursor_over(dwarf->lines, function->size);
	struct problem reason;
	size_t prologue_size = SIZE_MAX;

	details->positions.count = 0;
	for (struct jitreg_position position; lines_next(&cursor, &position);) {
		ARRAY_PUSH(&details->positions, position);
		if (cursor.is_past_prologue)
			prologue_size = min_u64(prologue_size, position.offset);
	}
	read_notes(details, function, dwarf);
	*code = (struct jitreg_code){
		.start = (const void *)function->start,
		.size = function->size,
		.name = function->name,
		.linkage_name = function->linkage_name,
		.prologue_size = prologue_size < function->size ? prologue_size : 0,
		.kind = function->note.kind,
		.file = file_name(details, dwarf, function->note.file),
		.line = function->note.line,
		/* Of the sources of rules, this one needs nothing more to pass the check. */
		.unwind = function->note.unwind ? JITREG_UNWIND_STEPS : JITREG_UNWIND_NONE,
		.positions = details->positions.items,
		.position_count = details->positions.count,
		.inlines = details->inlines.items,
		.inline_count = details->inlines.count,
		.deopts = details->deopts.items,
		.deopt_count = details->deopts.count,
	};

	/* The variables' reader relies on the rest, so that is checked first. */
	int error = description_check(details->image->target, code, &reason);

	if (!error && with_variables && dwarf->unit_start &&
	    !image_read_variables(details, dwarf, code))
		return refuse_dwarf(details, problem);
	if (!error && (code->variable_count || description_has_types(code)))
		error = description_check(details->image->target, code, &reason);
	code->unwind = function->note.unwind;
	if (!error)
		return 0;
	return refuse(problem, EINVAL, "has a damaged function at %#" PRIx64 ": %s",
		      function->start, reason.text);
}
