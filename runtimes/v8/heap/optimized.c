#include "runtimes/v8/heap/optimized.h"

#include "runtimes/v8/heap/translations.h"

/* Indexes in the deoptimization data. The later ones count from the table of inlined calls. */
enum { TRANSLATIONS = 0 };
enum { EXITS_START = 1, EAGER_COUNT, LAZY_COUNT, FIRST_ENTRY };
enum { ENTRY_TRANSLATION = 1, ENTRY_SIZE = 3 };

enum { EXIT_SIZE = 4, WRAPPED_SHARED = 8, NO_ENTRY = -1, MOST_SAFEPOINTS = 1 << 20 };

static int32_t deopt_number(struct heap *heap, struct value_array data, uint64_t index)
{
	return small_integer(value_array_get(heap, data, heap->layout.deopt_inlining + index));
}

static uint64_t shared_of(struct heap *heap, uint64_t value)
{
	struct object object = object_of(heap, value);

	if (object.type == heap->layout.types.shared_wrapper)
		object = object_at(heap, object.address + WRAPPED_SHARED);
	return address_if(object, heap->layout.types.shared);
}

static uint64_t literal_shared(struct heap *heap, struct value_array data, int32_t index)
{
	uint64_t literals = value_array_get(heap, data, heap->layout.deopt_literals);

	return shared_of(heap, value_array_get(heap, value_array_of(heap, literals), index));
}

uint64_t optimized_shared(struct heap *heap, const struct heap_code *code)
{
	return shared_of(heap, value_array_get(heap, value_array_of(heap, code->data),
					       heap->layout.deopt_shared));
}

uint32_t optimization_number(struct heap *heap, const struct heap_code *code)
{
	struct value_array data = value_array_of(heap, code->data);
	uint32_t index = heap->layout.deopt_shared - 1;

	return index < data.length ? (uint32_t)small_integer(value_array_get(heap, data, index)) + 1
				   : 0;
}

/* 0 unless the data is as long as its counts say. */
static int64_t count_entries(struct heap *heap, struct value_array data)
{
	int64_t count = (int64_t)deopt_number(heap, data, EAGER_COUNT) +
			deopt_number(heap, data, LAZY_COUNT);

	return data.length == heap->layout.deopt_inlining + FIRST_ENTRY + count * ENTRY_SIZE ? count
											     : 0;
}

/* The code ends in a call of the deoptimizer for each entry. */
static int64_t entry_of_exit(struct heap *heap, struct value_array data, int64_t offset)
{
	int64_t distance = offset - deopt_number(heap, data, EXITS_START);

	if (distance <= 0 || distance % EXIT_SIZE ||
	    distance / EXIT_SIZE > count_entries(heap, data))
		return NO_ENTRY;
	return distance / EXIT_SIZE - 1;
}

bool is_deopt_exit(struct heap *heap, const struct heap_code *code, uint64_t address)
{
	return entry_of_exit(heap, value_array_of(heap, code->data),
			     (int64_t)(address - code->start)) != NO_ENTRY;
}

static uint64_t read_sized(struct byte_stream *in, unsigned size)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value |= (uint64_t)stream_byte(in) << 8 * i;
	return value;
}

/* A safepoint has a return address, its entry, and the exit that takes the place of that address
 * on the stack once the code has become invalid. */
static int64_t entry_of_return(struct heap *heap, const struct heap_code *code, uint64_t offset)
{
	enum { MAGLEV_HEADER = 16, HAS_ENTRIES = 1 };
	uint64_t table = code->start + code->size;
	uint64_t count_at = table + heap->layout.release->safepoint_count;
	uint32_t count = heap_u32(heap, count_at), format = heap_u32(heap, count_at + 4);
	bool is_maglev = code->kind == CODE_MAGLEV;
	unsigned offset_size = format >> 4 & 7, entry_size = format >> 7 & 7;
	unsigned rest_size = (format >> 1 & 7) + is_maglev;
	struct byte_stream in;

	if (!(format & HAS_ENTRIES) || !offset_size || count > MOST_SAFEPOINTS)
		return NO_ENTRY;
	stream_open(&in, heap->memory, is_maglev ? table + MAGLEV_HEADER : count_at + 8,
		    (uint64_t)count * (2 * offset_size + entry_size + rest_size));
	while (stream_has_more(&in)) {
		uint64_t returns_to = read_sized(&in, offset_size);
		int64_t entry = (int64_t)read_sized(&in, entry_size) - 1;
		uint64_t exit = read_sized(&in, offset_size) - 1;

		if (!in.failed && (returns_to == offset || exit == offset))
			return entry;
		in.at += rest_size;
	}
	return NO_ENTRY;
}

static size_t calls_of_entry(struct heap *heap, struct value_array data, int64_t entry,
			     struct optimized_call *calls)
{
	struct translated_frame frames[MOST_INLINED];

	if (entry < 0 || entry >= count_entries(heap, data))
		return 0;

	size_t count = translation_read(
		heap, value_array_get(heap, data, TRANSLATIONS),
		deopt_number(heap, data, FIRST_ENTRY + entry * ENTRY_SIZE + ENTRY_TRANSLATION),
		frames, MOST_INLINED);

	for (size_t i = 0; i < count; i++) {
		const struct translated_frame *frame = &frames[count - 1 - i];

		calls[i] = (struct optimized_call){literal_shared(heap, data, frame->literal),
						   NO_POSITION, frame->bytecode_offset};
		if (!calls[i].shared)
			return 0;
	}
	return count;
}

/* A record of an inlined call has the position of the call, and the callee as a literal. */
static size_t calls_of_position(struct heap *heap, struct value_array data, uint64_t outermost,
				struct position position, struct optimized_call *calls)
{
	enum { RECORD_SIZE = 16, SAME_AS_OUTERMOST = -1 };
	struct byte_stream records;

	stream_open_array(&records, heap, value_array_get(heap, data, heap->layout.deopt_inlining));

	uint64_t first = records.at;

	for (size_t count = 0; count < MOST_INLINED; count++) {
		calls[count] = (struct optimized_call){outermost, position.character, NO_OFFSET};
		if (position.inlining == NOT_INLINED)
			return count + 1;
		records.at = first + (uint64_t)position.inlining * RECORD_SIZE;
		position = position_unpack(read_sized(&records, WORD));

		int32_t literal = (int32_t)read_sized(&records, sizeof literal);

		if (literal != SAME_AS_OUTERMOST)
			calls[count].shared = literal_shared(heap, data, literal);
		if (records.failed || !calls[count].shared)
			break;
	}
	return 0;
}

size_t optimized_calls(struct heap *heap, const struct heap_code *code, uint64_t outermost,
		       uint64_t address, enum site_kind kind,
		       struct optimized_call calls[MOST_INLINED])
{
	struct value_array data = value_array_of(heap, code->data);
	int64_t offset = (int64_t)(address - code->start);
	int64_t entry = kind == SITE_RETURN	  ? entry_of_return(heap, code, offset)
			: kind == SITE_DEOPT_EXIT ? entry_of_exit(heap, data, offset)
						  : NO_ENTRY;
	size_t count = calls_of_entry(heap, data, entry, calls);
	struct byte_stream table;

	if (count && calls[count - 1].shared == outermost)
		return count;
	stream_open_array(&table, heap, code->positions);
	count = calls_of_position(heap, data, outermost,
				  position_find(heap, &table, offset - (kind != SITE_INSTRUCTION)),
				  calls);
	if (count)
		return count;
	calls[0] = (struct optimized_call){outermost, NO_POSITION, NO_OFFSET};
	return 1;
}
