#include "dwarfgen/lines.h"

#include "dwarfgen/dwarf-names.h"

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

/* DW_LNE_lo_user is the one vendor opcode that binutils skips too. */
static uint64_t filler_head(uint32_t size)
{
	uint8_t head[sizeof(uint64_t)] = {DW_LNS_extended_op};

	*put_padded_uleb(head + 1, size - (FILLER_HEAD_SIZE - 1), FILLER_HEAD_SIZE - 2) =
		DW_LNE_lo_user;
	return load_u64(head);
}

uint8_t *lines_init_unit(uint8_t *unit, uint32_t size, uint32_t file_count)
{
	struct line_header *header = (struct line_header *)unit;
	uint32_t head_size = (uint32_t)lines_head_size(file_count);
	uint32_t filler_end = size - (LINES_TAIL_SIZE - FILLER_HEAD_SIZE);

	*header = (struct line_header){
		.unit_length = size - sizeof header->unit_length,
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
	store_u64(unit + head_size, filler_head(filler_end - head_size));
	/* gdb complains about a program that does not end with a sequence. */
	put_extended(unit + filler_end, DW_LNE_end_sequence, 0);
	return (uint8_t *)(header + 1);
}

/* The registers of DWARF's line machine, as the bytes so far have left them. */
struct line_machine {
	struct jitreg_position row;
	uint16_t file; /* NO_FILE until a sequence has set it. */
	bool in_sequence;
};

static uint8_t *put_op(uint8_t *at, uint8_t opcode, uint64_t operand)
{
	*at = opcode;
	return put_uleb(at + 1, operand);
}

static uint8_t *put_advance_line(uint8_t *at, int64_t delta)
{
	*at = DW_LNS_advance_line;
	return put_sleb(at + 1, delta);
}

/* Every sequence starts from the function's own address, which leaves a copy one value to set. */
static uint8_t *put_sequence_start(uint8_t *at, struct line_machine *machine, uint64_t start,
				   uint32_t line)
{
	at = put_advance_line(at, (int64_t)line - 1);
	at = put_extended(at, DW_LNE_set_address, sizeof start);
	store_u64(at, start);
	*machine = (struct line_machine){.row.line = line, .in_sequence = true};
	return at + sizeof start;
}

static uint8_t *put_sequence_end(uint8_t *at, struct line_machine *machine, uint32_t offset)
{
	if (offset != machine->row.offset)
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
	}
	if (position->column != machine->row.column)
		at = put_op(at, DW_LNS_set_column, position->column);
	if (line_delta < LINE_BASE || line_delta >= LINE_BASE + LINE_RANGE) {
		at = put_advance_line(at, line_delta);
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

static uint8_t *put_position(uint8_t *at, struct line_machine *machine, uint64_t start,
			     const struct jitreg_position *position, uint16_t file)
{
	if (!machine->in_sequence)
		at = put_sequence_start(at, machine, start, position->line);
	if (position->inlined != machine->row.inlined)
		at = put_op(at, DW_LNS_set_isa, position->inlined);
	/* gdb takes a row with line 0 for more of the line before it. */
	if (file == NO_FILE || !position->line)
		return put_sequence_end(at, machine, position->offset);
	return put_row(at, machine, position, file);
}

void lines_write(struct writer *out, const struct jitreg_code *code,
		 const struct function_note *note)
{
	enum { LONGEST_POSITION = 56 }; /* With the opcodes that open and close the function. */
	const struct jitreg_position entry = {.line = code->line};
	const struct jitreg_position *position = &entry;
	struct line_machine machine = {0};
	bool first = true;

	if (!code->position_count && (note->file == NO_FILE || !code->line))
		return;
	for (size_t next = 0;; position = &code->positions[next++]) {
		size_t end =
			next < code->position_count ? code->positions[next].offset : code->size;

		if (end == position->offset)
			continue;

		uint8_t *at = writer_room(out, LONGEST_POSITION);

		if (!at)
			return;
		/* A breakpoint on the name then sits on the one instruction that is sure to run. */
		if (first)
			*at++ = DW_LNS_set_prologue_end;
		first = false;
		at = put_position(at, &machine, (uintptr_t)code->start, position,
				  note_file(note, position->inlined));
		if (end == code->size && machine.in_sequence)
			at = put_sequence_end(at, &machine, (uint32_t)end);
		writer_commit(out, at);
		if (end == code->size)
			return;
	}
}

/* Reads the opcodes in from, where the head is already in place, and adjusts those in to. */
static void relocate(uint8_t *to, const uint8_t *from, uint32_t size, struct relocation *relocation)
{
	for (uint32_t i = 0; i < size;) {
		uint8_t opcode = from[i++];

		if (opcode >= OPCODE_BASE || opcode == DW_LNS_set_prologue_end)
			continue;
		if (opcode == DW_LNS_extended_op) {
			if (from[i + 1] == DW_LNE_set_address)
				store_u64(to + i + 2, relocation->function->start);
			i += 1 + from[i];
			continue;
		}
		if (opcode == DW_LNS_set_file) {
			uint16_t file = (from[i] & 0x7f) | from[i + 1] << 7;

			put_padded_uleb(to + i, file_map_number(&relocation->files, file),
					FILE_NUMBER_WIDTH);
		}
		while (from[i++] & 0x80)
			continue;
	}
}

void lines_append(uint8_t *at, uint32_t room, struct relocation *relocation)
{
	const uint8_t *from = function_part(relocation->function, PART_LINES);
	uint32_t size = function_part_size(relocation->function, PART_LINES);
	uint64_t filler = filler_head(room - size + FILLER_HEAD_SIZE);

	if (!size)
		return;
	/* The opcodes that open a function are longer than a head, and hold nothing to adjust. */
	memcpy(at + FILLER_HEAD_SIZE, from + FILLER_HEAD_SIZE, size - FILLER_HEAD_SIZE);
	relocate(at, from, size, relocation);
	memcpy(at + size, &filler, FILLER_HEAD_SIZE);
	publish_head(at, load_u64(from));
}

void lines_erase(uint8_t *at, uint32_t size)
{
	if (size)
		publish_head(at, filler_head(size));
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
			state->inlined = (uint32_t)reader_uleb(&cursor->in);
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
