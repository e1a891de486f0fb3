#include "dwarfgen/image/lines.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/image/calls.h"
#include "dwarfgen/image/description.h"

enum { LINE_BASE = -5, LINE_RANGE = 14, OPCODE_BASE = DW_LNS_set_isa + 1 };
enum { FILE_NUMBER_WIDTH = 2 };

struct PACKED line_header {
	uint32_t unit_length;
	uint16_t version;
	uint8_t address_size, segment_selector_size;
	uint32_t header_length;
	uint8_t minimum_instruction_length, maximum_operations_per_instruction, default_is_stmt;
	int8_t line_base;
	uint8_t line_range, opcode_base, standard_opcode_lengths[OPCODE_BASE - 1];
	uint8_t directory_entry_format_count, directory_entry_format[2], directories_count;
	uint32_t directory;
	uint8_t file_name_entry_format_count, file_name_entry_format[2];
	uint8_t file_names_count[FILE_NUMBER_WIDTH];
};

/* How each sequence starts: always at the function's own address, which leaves a copy one value to
 * set. */
struct PACKED sequence_start {
	uint8_t flag, second_flag;
	uint8_t extended_op, operation_size, set_address;
	uint64_t address;
	uint8_t set_file, file[FILE_NUMBER_WIDTH];
};

/* As the second flag it changes nothing, so it is free to say that a function is plain. */
enum { PLAIN_MARK = DW_LNS_set_prologue_end };

size_t lines_head_size(uint32_t file_count)
{
	return sizeof(struct line_header) + file_count * sizeof(uint32_t);
}

static uint8_t *put_extended(uint8_t *at, uint8_t opcode, uint8_t operand_size)
{
	*at++ = DW_LNS_extended_op;
	*at++ = 1 + operand_size;
	*at++ = opcode;
	return at;
}

uint8_t *lines_init_unit(uint8_t *unit, uint32_t file_count)
{
	struct line_header *header = (struct line_header *)unit;
	uint32_t head_size = (uint32_t)lines_head_size(file_count);

	*header = (struct line_header){
		.version = DWARF_VERSION,
		.address_size = sizeof(uint64_t),
		.header_length =
			head_size - offsetof(struct line_header, minimum_instruction_length),
		.minimum_instruction_length = 1,
		.maximum_operations_per_instruction = 1,
		.default_is_stmt = 1,
		.line_base = LINE_BASE,
		.line_range = LINE_RANGE,
		.opcode_base = OPCODE_BASE,
		.standard_opcode_lengths = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1},
		.directory_entry_format_count = 1,
		.directory_entry_format = {DW_LNCT_path, DW_FORM_line_strp},
		.directories_count = 1,
		.directory = sizeof NO_FILE_NAME - 1, /* The empty string. */
		.file_name_entry_format_count = 1,
		.file_name_entry_format = {DW_LNCT_path, DW_FORM_line_strp},
	};
	put_padded_uleb(header->file_names_count, file_count, FILE_NUMBER_WIDTH);
	memset(header + 1, 0, head_size - sizeof *header);
	return (uint8_t *)(header + 1);
}

bool lines_head_is_whole(struct reader in)
{
	const struct line_header *found = (const void *)reader_take(&in, sizeof *found);
	struct line_header usual;

	if (!found)
		return false;

	struct reader count_field = reader_over(found->file_names_count, FILE_NUMBER_WIDTH);
	uint64_t file_count = reader_uleb(&count_field);

	lines_init_unit((uint8_t *)&usual, 0);
	usual.unit_length = found->unit_length;
	usual.header_length += file_count * sizeof(uint32_t);
	usual.directory = found->directory;
	put_padded_uleb(usual.file_names_count, file_count, FILE_NUMBER_WIDTH);
	return memcmp(&usual, found, sizeof usual) == 0 &&
	       reader_take(&in, file_count * sizeof(uint32_t));
}

/* The registers of DWARF's line machine, as the bytes so far have left them. */
struct line_machine {
	struct jitreg_position row;
	uint16_t file;
	bool in_sequence;
	bool is_plain; /* One sequence in one file: a copy need not read past its start. */
};

static uint8_t *put_sequence_start(uint8_t *at, struct line_machine *machine, uint64_t start,
				   uint16_t file)
{
	struct sequence_start *opcodes = (struct sequence_start *)at;

	*opcodes = (struct sequence_start){
		.flag = DW_LNS_set_basic_block,
		.second_flag = DW_LNS_set_basic_block,
		.extended_op = DW_LNS_extended_op,
		.operation_size = 1 + sizeof start,
		.set_address = DW_LNE_set_address,
		.address = start,
		.set_file = DW_LNS_set_file,
	};
	put_padded_uleb(opcodes->file, file, FILE_NUMBER_WIDTH);
	*machine = (struct line_machine){.row.line = 1, .file = file, .in_sequence = true};
	return at + sizeof *opcodes;
}

static inline uint8_t *put_sequence_end(uint8_t *at, struct line_machine *machine, uint32_t offset)
{
	at = put_op(at, DW_LNS_advance_pc, offset - machine->row.offset);
	machine->in_sequence = false;
	return put_extended(at, DW_LNE_end_sequence, 0);
}

static uint8_t *put_row(uint8_t *at, struct line_machine *machine,
			const struct jitreg_position *position, uint16_t file)
{
	int64_t line_delta = (int64_t)position->line - machine->row.line;
	uint64_t advance = position->offset - machine->row.offset;

	if (file != machine->file) {
		*at = DW_LNS_set_file;
		at = put_padded_uleb(at + 1, file, FILE_NUMBER_WIDTH);
		machine->is_plain = false;
	}
	if (position->column != machine->row.column)
		at = put_op(at, DW_LNS_set_column, position->column);
	if (line_delta < LINE_BASE || line_delta >= LINE_BASE + LINE_RANGE) {
		*at = DW_LNS_advance_line;
		at = put_sleb(at + 1, line_delta);
		line_delta = 0;
	}

	uint64_t special = OPCODE_BASE + (uint64_t)(line_delta - LINE_BASE);

	if (special + advance * LINE_RANGE <= UINT8_MAX)
		special += advance * LINE_RANGE;
	else
		at = put_op(at, DW_LNS_advance_pc, advance);
	*at = (uint8_t)special;
	machine->row = *position;
	machine->file = file;
	return at + 1;
}

/* libdwarf refuses an isa above 255, so a larger id is set in two steps, the high byte first. */
static uint8_t *put_inlining_id(uint8_t *at, uint32_t id)
{
	if (id > UINT8_MAX)
		at = put_op(at, DW_LNS_set_isa, id >> 8);
	return put_op(at, DW_LNS_set_isa, id & UINT8_MAX);
}

static uint8_t *put_position(uint8_t *at, struct line_machine *machine, uint64_t start,
			     const struct jitreg_position *position, uint16_t file)
{
	if (!machine->in_sequence) {
		at = put_sequence_start(at, machine, start, file);
		machine->is_plain = position->offset == 0;
	}
	if (position->inlined != machine->row.inlined)
		at = put_inlining_id(at, position->inlined);
	/* gdb takes a row with line 0 for more of the line before it. */
	if (file == NO_FILE || !position->line)
		return put_sequence_end(at, machine, position->offset);
	return put_row(at, machine, position, file);
}

/* Debuggers neither break on a function nor step into it unless its first instruction has a line.
 * So a prologue with none gets the declaration's, or else the first of the body. 0 if no position
 * has one. */
OUT_OF_LINE static uint32_t prologue_line(const struct jitreg_code *code)
{
	for (size_t i = 0; i < code->position_count; i++) {
		struct jitreg_position position = code->positions[i];

		if (!position.line)
			continue;
		do
			position.inlined = CALL_OF(position.inlined, code->inlines);
		while (STEP_OUT_OF_INLINED(&position, code->inlines));
		return code->line ?: position.line;
	}
	return 0;
}

/* Whether an id is the function, or a block of it that is in the same file. */
static bool is_own_source(const struct jitreg_code *code, uint32_t id)
{
	if (!id || CALL_OF(id, code->inlines))
		return !id;

	const char *file = description_file(code, id);

	return file && code->file && strcmp(file, code->file) == 0;
}

/* Returns where the next opcode goes. A prologue ends at the first row from its size on. */
static uint8_t *put_up_to_body(uint8_t *at, struct line_machine *machine,
			       const struct jitreg_code *code, struct jitreg_position position,
			       uint16_t file)
{
	if (position.offset < code->prologue_size) {
		at = put_position(at, machine, (uintptr_t)code->start, &position, file);
		position.offset = (uint32_t)code->prologue_size;
	}
	*at = DW_LNS_set_prologue_end;
	return put_position(at + 1, machine, (uintptr_t)code->start, &position, file);
}

/* has_prologue is a constant, so that other code does not pay for it. */
static inline void write_rows(struct writer *out, const struct jitreg_code *code,
			      const struct function_note *note, bool has_prologue)
{
	/* With the opcodes that open and close a sequence, and a row for a prologue's end. */
	const size_t longest_position = has_prologue ? 96 : 64;
	bool is_in_prologue = has_prologue;
	struct jitreg_position entry = {.line = code->line};
	const struct jitreg_position *position = &entry;
	struct line_machine machine = {0};
	size_t first = out->size;

	if (!code->position_count && (note->file == NO_FILE || !code->line))
		return;
	for (size_t next = 0;; position = &code->positions[next++]) {
		size_t end =
			next < code->position_count ? code->positions[next].offset : code->size;

		if (end == position->offset)
			continue;
		if (UNLIKELY(!position->offset && !position->line &&
			     is_own_source(code, position->inlined))) {
			entry.line = prologue_line(code);
			entry.inlined = position->inlined;
			position = &entry;
		}

		uint8_t *at = writer_room(out, longest_position);
		uint16_t file = note_file(note, position->inlined);

		if (!at)
			return;
		if (is_in_prologue && end > code->prologue_size && file != NO_FILE &&
		    position->line) {
			at = put_up_to_body(at, &machine, code, *position, file);
			is_in_prologue = false;
		} else {
			at = put_position(at, &machine, (uintptr_t)code->start, position, file);
		}
		if (end == code->size && machine.in_sequence)
			at = put_sequence_end(at, &machine, (uint32_t)end);
		writer_commit(out, at);
		if (end == code->size)
			break;
	}

	if (has_prologue && !is_in_prologue)
		return;

	struct sequence_start *head = (struct sequence_start *)(out->bytes + first);

	/* A breakpoint on the name then sits on the one instruction that is sure to run. */
	head->flag = DW_LNS_set_prologue_end;
	if (machine.is_plain)
		head->second_flag = PLAIN_MARK;
}

FLATTEN OUT_OF_LINE static void write_rows_with_prologue(struct writer *out,
							 const struct jitreg_code *code,
							 const struct function_note *note)
{
	write_rows(out, code, note, true);
}

void lines_write(struct writer *out, const struct jitreg_code *code,
		 const struct function_note *note)
{
	if (UNLIKELY(code->prologue_size))
		write_rows_with_prologue(out, code, note);
	else
		write_rows(out, code, note, false);
}

static inline void relocate_file(uint8_t *operand, struct relocation *relocation)
{
	uint16_t file = (operand[0] & 0x7f) | operand[1] << 7;

	put_padded_uleb(operand, file_map_number(&relocation->files, file), FILE_NUMBER_WIDTH);
}

static inline uint8_t *next_opcode(uint8_t *at)
{
	enum { NO_OPERAND = 1 << DW_LNS_set_basic_block | 1 << DW_LNS_set_prologue_end };
	uint8_t opcode = *at++;

	if (opcode >= OPCODE_BASE || NO_OPERAND >> opcode & 1)
		return at;
	if (opcode == DW_LNS_extended_op)
		return at + 1 + *at;
	while (*at++ & 0x80)
		continue;
	return at;
}

OUT_OF_LINE static void relocate_opcodes(uint8_t *at, const uint8_t *end,
					 struct relocation *relocation)
{
	/* The commonest opcodes come first. */
	while (at < end) {
		if (*at >= OPCODE_BASE) {
			at++;
		} else if (*at == DW_LNS_set_column && at[1] < 0x80) {
			at += 2;
		} else if (*at == DW_LNS_set_file) {
			relocate_file(at + 1, relocation);
			at += 1 + FILE_NUMBER_WIDTH;
		} else {
			if (*at == DW_LNS_extended_op && at[2] == DW_LNE_set_address)
				store_u64(at + 3, relocation->function->start);
			at = next_opcode(at);
		}
	}
}

void lines_relocate(uint8_t *at, uint32_t size, struct relocation *relocation)
{
	struct sequence_start *first = (struct sequence_start *)at;

	first->address = relocation->function->start;
	relocate_file(first->file, relocation);
	if (first->second_flag != PLAIN_MARK)
		relocate_opcodes(at + sizeof *first, at + size, relocation);
}

/* Turns whole opcodes into one that readers skip. DW_LNE_lo_user is the only vendor opcode that
 * binutils skips too. */
static void make_skipped(uint8_t *at, const uint8_t *end)
{
	publish_u64(at, DW_LNS_extended_op | (uint64_t)(end - at - 2) << 8 | DW_LNE_lo_user << 16);
}

/* The last end of sequence stays: gdb complains about a unit that ends without one. */
void lines_erase(uint8_t *at, uint32_t size)
{
	/* libdwarf refuses an unknown opcode of more than 100 bytes. */
	enum { LONGEST_SKIP = 100, USUAL_SKIP = 72, END_SEQUENCE_SIZE = 3 };

	if (!size)
		return;

	const uint8_t *end = at + size - END_SEQUENCE_SIZE;

	for (uint8_t *next = at + sizeof(struct sequence_start); end - at > LONGEST_SKIP;
	     at = next) {
		while (next - at < USUAL_SKIP)
			next = next_opcode(next);
		make_skipped(at, next);
	}
	make_skipped(at, end);
}

struct line_cursor lines_of(const struct function *function)
{
	return (struct line_cursor){
		.in = reader_over(function_part(function, PART_LINES),
				  function_part_size(function, PART_LINES)),
		.code_size = function->size,
		.state.line = 1,
	};
}

static bool ends_sequence(struct reader *in)
{
	struct reader operation = reader_part(in, reader_uleb(in));

	return reader_u8(&operation) == DW_LNE_end_sequence;
}

bool lines_next(struct line_cursor *cursor, struct jitreg_position *position)
{
	struct jitreg_position *state = &cursor->state;
	uint32_t id = 0;

	while (reader_left(&cursor->in)) {
		uint8_t opcode = reader_u8(&cursor->in);

		if (opcode >= OPCODE_BASE) {
			state->offset += (opcode - OPCODE_BASE) / LINE_RANGE;
			state->line += LINE_BASE + (opcode - OPCODE_BASE) % LINE_RANGE;
			*position = *state;
			return true;
		}
		if (opcode == DW_LNS_advance_pc) {
			state->offset += (uint32_t)reader_uleb(&cursor->in);
		} else if (opcode == DW_LNS_advance_line) {
			state->line += (uint32_t)reader_sleb(&cursor->in);
		} else if (opcode == DW_LNS_set_column) {
			state->column = (uint32_t)reader_uleb(&cursor->in);
		} else if (opcode == DW_LNS_set_isa) {
			id = id << 8 | (uint32_t)reader_uleb(&cursor->in);
			state->inlined = id;
		} else if (opcode == DW_LNS_set_prologue_end) {
			cursor->is_past_prologue = true;
		} else if (opcode == DW_LNS_set_file) {
			reader_uleb(&cursor->in);
		} else if (opcode == DW_LNS_extended_op && ends_sequence(&cursor->in)) {
			*position = (struct jitreg_position){.offset = state->offset,
							     .inlined = state->inlined};
			*state = (struct jitreg_position){.line = 1};
			return position->offset < cursor->code_size;
		}
	}
	return false;
}

struct jitreg_position lines_position_at(const struct function *function, uint32_t offset)
{
	struct line_cursor cursor = lines_of(function);
	struct jitreg_position found = {0};
	struct jitreg_position next;

	while (lines_next(&cursor, &next) && next.offset <= offset)
		found = next;
	return found;
}
