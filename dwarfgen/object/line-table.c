/* Reads any producer's unit of .debug_line. */
#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/object/units.h"

struct line_table {
	struct source_unit *unit;
	struct writer folders; /* const char *, which may be NULL. The first is the unit's own. */
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
};

static void write_path_part(struct dwarf_input *input, const char *text, char end)
{
	size_t length = strlen(text);

	if (dwarf_spend(input, length))
		writer_bytes(&input->out->paths, text, length);
	writer_u8(&input->out->paths, (uint8_t)end);
}

static bool names_a_folder(const char *text)
{
	return text && *text && strcmp(text, ".") != 0;
}

static void add_file(struct line_table *table, const char *name, uint64_t folder_index)
{
	struct dwarf_input *input = table->unit->input;
	const char **folders = WRITER_ITEMS(&table->folders, const char *);
	uint32_t offset = name && *name && input->budget ? (uint32_t)input->out->paths.size : 0;

	if (offset && *name != '/' && folder_index < WRITER_COUNT(&table->folders, const char *)) {
		const char *folder = folders[folder_index];

		if (folder_index && !(folder && *folder == '/') && names_a_folder(folders[0]))
			write_path_part(input, folders[0], '/');
		if (names_a_folder(folder))
			write_path_part(input, folder, '/');
	}
	if (offset)
		write_path_part(input, name, '\0');
	if (!input->budget)
		offset = 0;
	table->unit->file_count += WRITER_PUSH(&input->files, offset);
}

static void read_lists(struct line_table *table, struct reader in, const char *folder)
{
	const char *name;

	do
		WRITER_PUSH(&table->folders, folder);
	while ((folder = dwarf_take_string(&in)) && *folder);
	add_file(table, NULL, 0); /* They count from 1. */
	while ((name = dwarf_take_string(&in)) && *name) {
		add_file(table, name, reader_uleb(&in));
		reader_uleb(&in); /* Its time and its size. */
		reader_uleb(&in);
	}
}

/* One of the two lists of version 5. */
static void read_formatted_list(struct line_table *table, struct reader *in, bool has_files)
{
	uint8_t field_count = reader_u8(in);
	struct reader format = *in;

	for (int i = 0; i < 2 * field_count; i++)
		reader_uleb(in);
	for (uint64_t left = reader_uleb(in);
	     left && !in->failed && dwarf_spend(table->unit->input, field_count + 1U); left--) {
		struct reader fields = format;
		const char *name = NULL;
		uint64_t folder = 0;

		for (int i = 0; i < field_count; i++) {
			uint64_t content = reader_uleb(&fields);
			struct form_value value = form_read(table->unit, in, reader_uleb(&fields));

			if (content == DW_LNCT_path)
				name = form_string(table->unit, value);
			else if (content == DW_LNCT_directory_index)
				folder = value.number;
		}
		if (has_files)
			add_file(table, name, folder);
		else
			WRITER_PUSH(&table->folders, name);
	}
}

/* Leaves the reader at the program. */
static bool read_head(struct line_table *table, struct reader *in, const char *folder)
{
	uint16_t version = reader_u16(in);

	reader_take(in, version >= 5 ? 2 : 0); /* The sizes of an address and a segment. */

	struct reader head = dwarf_take_unit(in);

	table->instruction_size = reader_u8(&head);
	reader_take(&head, version >= 4 ? 2 : 1); /* Operations in an instruction, and is_stmt. */
	table->line_base = (int8_t)reader_u8(&head);
	table->line_range = reader_u8(&head);
	table->opcode_base = reader_u8(&head);
	table->operand_counts = reader_take(&head, table->opcode_base - UINT64_C(1));
	if (version < 2 || version > DWARF_VERSION || head.failed || !table->line_range)
		return false;
	if (version < 5) {
		read_lists(table, head, folder);
	} else {
		read_formatted_list(table, &head, false);
		read_formatted_list(table, &head, true);
	}
	return true;
}

struct line_state {
	uint64_t address, file;
	uint32_t line, column;
	bool ends_prologue;
};

enum line_event { LINE_NOTHING, LINE_ROW, LINE_END };

static enum line_event follow_extended(struct line_state *state, struct reader in)
{
	uint8_t opcode = reader_u8(&in);

	if (opcode == DW_LNE_set_address)
		state->address = reader_u64(&in);
	return opcode == DW_LNE_end_sequence ? LINE_END : LINE_NOTHING;
}

static enum line_event follow_opcode(const struct line_table *table, struct line_state *state,
				     struct reader *in)
{
	uint8_t opcode = reader_u8(in);
	uint64_t advance = 0;

	if (opcode >= table->opcode_base) {
		advance = (uint64_t)(opcode - table->opcode_base) / table->line_range;
		state->line += (uint32_t)(table->line_base +
					  (opcode - table->opcode_base) % table->line_range);
	} else if (opcode == DW_LNS_extended_op) {
		return follow_extended(state, reader_part(in, reader_uleb(in)));
	} else if (opcode == DW_LNS_advance_pc) {
		advance = reader_uleb(in);
	} else if (opcode == DW_LNS_const_add_pc) {
		advance = (uint64_t)(UINT8_MAX - table->opcode_base) / table->line_range;
	} else if (opcode == DW_LNS_fixed_advance_pc) {
		state->address += reader_u16(in);
	} else if (opcode == DW_LNS_advance_line) {
		state->line += (uint32_t)reader_sleb(in);
	} else if (opcode == DW_LNS_set_file) {
		state->file = reader_uleb(in);
	} else if (opcode == DW_LNS_set_prologue_end) {
		state->ends_prologue = true;
	} else if (opcode == DW_LNS_set_column) {
		state->column = (uint32_t)reader_uleb(in);
	} else {
		for (int i = 0; i < table->operand_counts[opcode - 1] && !in->failed; i++)
			reader_uleb(in);
	}
	state->address += advance * table->instruction_size;
	return opcode >= table->opcode_base || opcode == DW_LNS_copy ? LINE_ROW : LINE_NOTHING;
}

static void run_program(const struct line_table *table, struct reader in)
{
	static const struct line_state initial = {.file = 1, .line = 1};
	struct line_state state = initial;
	struct source_row row = {0};

	while (reader_left(&in)) {
		enum line_event event = follow_opcode(table, &state, &in);

		if (event == LINE_NOTHING)
			continue;
		row.end = state.address;
		if (row.file && row.line && row.start < row.end)
			WRITER_PUSH(&table->unit->input->out->rows, row);
		state.ends_prologue |= row.ends_prologue && row.start == row.end;
		row = (struct source_row){state.address,
					  0,
					  source_unit_file(table->unit, state.file),
					  state.line,
					  state.column,
					  state.ends_prologue};
		state.ends_prologue = false;
		if (event == LINE_END) {
			state = initial;
			row.line = 0;
		}
	}
}

void line_table_read(struct source_unit *unit, uint64_t offset, const char *folder)
{
	struct reader section = dwarf_section_at(unit->input, DEBUG_LINE, offset);
	struct reader in = dwarf_take_unit(&section);
	struct line_table table = {.unit = unit};

	unit->first_file = WRITER_COUNT(&unit->input->files, uint32_t);
	if (dwarf_spend(unit->input, 4 * reader_left(&in)) && read_head(&table, &in, folder))
		run_program(&table, in);
	unit->input->files.error |= table.folders.error;
	writer_deinit(&table.folders);
}
