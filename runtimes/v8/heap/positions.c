#include "runtimes/v8/heap/positions.h"

/* The first bytecodes are Wide and ExtraWide, and then the debugger's form of each. */
enum { WIDE = 0, PREFIX_COUNT = 4 };

struct position position_unpack(uint64_t packed)
{
	enum { IS_EXTERNAL = 1, CHARACTER_BITS = 30, INLINING_BITS = 16 };
	int32_t character = (int32_t)(packed >> 1 & ((1 << CHARACTER_BITS) - 1));
	int32_t inlining = (int32_t)(packed >> (1 + CHARACTER_BITS) & ((1 << INLINING_BITS) - 1));

	/* An external position is in V8's own sources. */
	return (struct position){packed & IS_EXTERNAL ? NO_POSITION : character - 1, inlining - 1};
}

static uint64_t undo_zigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

static int32_t read_offset_step(const struct heap *heap, struct byte_stream *table)
{
	uint64_t number = stream_number(table);

	if (heap->layout.release->has_position_flags)
		return (int32_t)number >> 2;

	int32_t step = (int32_t)undo_zigzag(number);

	return step >= 0 ? step : ~step;
}

struct position position_find(const struct heap *heap, struct byte_stream *table, int64_t offset)
{
	int64_t entry_offset = ENTRY_OFFSET;
	uint64_t packed = 0;

	while (stream_has_more(table)) {
		entry_offset += read_offset_step(heap, table);
		if (entry_offset > offset)
			break;
		packed += undo_zigzag(stream_number(table));
	}
	return position_unpack(table->failed ? 0 : packed);
}

static int32_t bytecode_length(const struct heap *heap, uint64_t bytecode)
{
	return small_integer(heap_word(heap, bytecode + ARRAY_LENGTH));
}

int32_t bytecode_position(struct heap *heap, uint64_t bytecode, int32_t offset)
{
	struct byte_stream table;

	if (!bytecode || offset < ENTRY_OFFSET || offset >= bytecode_length(heap, bytecode))
		return NO_POSITION;
	stream_open_array(&table, heap,
			  heap_word(heap, bytecode + heap->layout.release->bytecode_positions));
	return position_find(heap, &table, offset).character;
}

int bytecode_at(const struct heap *heap, uint64_t bytecode, int64_t offset)
{
	if (!bytecode || offset < 0 || offset >= bytecode_length(heap, bytecode))
		return -1;
	return (int)heap_unsigned(heap, bytecode + heap->layout.bytecode_header + offset, 1);
}

/* Each row of the table starts with the four prefixes and the debugger's seven breaks. */
static const uint8_t row_starts[OPERAND_SCALES][11] = {
	{1, 1, 1, 1, 1, 2, 3, 4, 5, 5, 6},
	{1, 1, 1, 1, 1, 3, 5, 7, 9, 7, 9},
	{1, 1, 1, 1, 1, 5, 9, 13, 17, 11, 15},
};

static bool read_sizes(struct bytecode_sizes *sizes, const struct heap *heap, uint64_t address)
{
	uint8_t table[sizeof sizes->of];

	if (!memory_read(heap->memory, address, table, sizeof table) ||
	    memcmp(table, row_starts[0], sizeof *row_starts) != 0)
		return false;
	for (size_t count = sizeof *row_starts; count <= sizeof *sizes->of; count++) {
		if (memcmp(table + count, row_starts[1], sizeof *row_starts) != 0 ||
		    memcmp(table + 2 * count, row_starts[2], sizeof *row_starts) != 0)
			continue;
		for (size_t scale = 0; scale < OPERAND_SCALES; scale++)
			memcpy(sizes->of[scale], table + scale * count, count);
		return true;
	}
	return false;
}

bool bytecode_sizes_find(struct bytecode_sizes *sizes, const struct heap *heap,
			 uint64_t near_constants)
{
	enum { BLOCK = 128 << 10, MOST_BLOCKS = 128, ALIGNMENT = 16 };
	uint8_t *block = allocate(BLOCK, 1);
	bool is_found = false;

	for (int i = 0; i < MOST_BLOCKS && !is_found; i++) {
		uint64_t start = outward(near_constants & -(uint64_t)BLOCK, i, BLOCK);

		if (!memory_read(heap->memory, start, block, BLOCK))
			continue;
		for (size_t at = 0; at < BLOCK && !is_found; at += ALIGNMENT)
			is_found = load_u64(block + at) == load_u64(row_starts[0]) &&
				   read_sizes(sizes, heap, start + at);
	}
	free(block);
	return is_found;
}

/* The table has the size of the code's prologue, and then that of each bytecode's code. */
int32_t baseline_bytecode_offset(struct heap *heap, const struct bytecode_sizes *sizes,
				 uint64_t bytecode, uint64_t table, uint64_t code_offset)
{
	uint64_t first = bytecode + heap->layout.bytecode_header;
	struct byte_stream steps, bytes;
	int32_t offset = ENTRY_OFFSET;

	stream_open_array(&steps, heap, table);
	stream_open(&bytes, heap->memory, first, (uint32_t)bytecode_length(heap, bytecode));
	for (uint64_t end = stream_number(&steps); end <= code_offset;
	     end += stream_number(&steps)) {
		offset = (int32_t)(bytes.at - first);

		uint8_t opcode = stream_byte(&bytes), scale = 0;

		if (opcode < PREFIX_COUNT) {
			scale = opcode % 2 == WIDE ? 1 : 2;
			opcode = stream_byte(&bytes);
		}
		if (bytes.failed || steps.failed || !sizes->of[scale][opcode])
			return NO_OFFSET;
		bytes.at += sizes->of[scale][opcode] - 1;
	}
	return steps.failed ? NO_OFFSET : offset;
}
