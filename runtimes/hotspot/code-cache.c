#include "runtimes/hotspot/code-cache.h"

enum { MOST_HEAPS = 8, MOST_HOPS = 1 << 14, LARGEST_SEGMENT_SHIFT = 16, FREE_SEGMENT = 0xff };
enum { LARGEST_BLOB = 1 << 26, LARGEST_FRAME_WORDS = 1 << 20 };
enum { LARGEST_INTERPRETER = 1 << 22, LARGEST_PADDING = 256, LONGEST_DESCRIPTION = 128 };

/* The header of the blob that holds an address, or 0. */
static uint64_t find_in_heap(const struct hotspot *vm, uint64_t heap, uint64_t address)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t low = peek_word(vm, heap + at->heap_memory + at->space_low);

	if (address < low || address >= peek_word(vm, heap + at->heap_memory + at->space_high))
		return 0;

	/* For each segment, a number of segments to go back towards the start of its block. */
	uint64_t hops = peek_word(vm, heap + at->heap_segments + at->space_low);
	uint64_t shift = peek_int(vm, heap + at->segment_shift);

	if (shift > LARGEST_SEGMENT_SHIFT)
		return 0;

	uint64_t segment = (address - low) >> shift;
	uint8_t hop;

	for (int left = MOST_HOPS; left--; segment -= hop) {
		if (!memory_read(vm->memory, hops + segment, &hop, sizeof hop) ||
		    hop == FREE_SEGMENT || hop > segment)
			break;
		if (hop)
			continue;

		uint64_t block = low + (segment << shift);

		return peek_u8(vm, block + at->block_is_used) ? block + at->block_header_size : 0;
	}
	return 0;
}

bool hotspot_find_blob(const struct hotspot *vm, uint64_t address, struct blob *blob)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t heaps = peek_word(vm, at->heaps);
	uint64_t count = heaps ? min_u64(peek_int(vm, heaps + at->array_length), MOST_HEAPS) : 0;
	uint64_t items = count ? peek_word(vm, heaps + at->array_items) : 0;
	uint64_t header = 0;

	for (uint64_t i = 0; !header && i < count; i++)
		header = find_in_heap(vm, peek_word(vm, items + i * sizeof items), address);
	if (!header)
		return false;

	bool has_offsets = at->code_offset != ABSENT;
	uint64_t start = has_offsets ? header + peek_int(vm, header + at->code_offset)
				     : peek_word(vm, header + at->code_begin);
	uint64_t end = has_offsets ? header + peek_int(vm, header + at->data_offset)
				   : peek_word(vm, header + at->code_end);
	uint64_t words = peek_int(vm, header + at->frame_size);

	*blob = (struct blob){
		.header = header,
		.start = start,
		.size = (uint32_t)(end - start),
		.frame_size = words < LARGEST_FRAME_WORDS ? (uint32_t)(words * sizeof words) : 0};
	return start > header && address >= start && address < end && end - header < LARGEST_BLOB;
}

/* A part that the method lacks is at its end. */
static uint32_t offset_in(const struct blob *blob, uint64_t address)
{
	return (uint32_t)min_u64(address - blob->start, blob->size);
}

void hotspot_read_compiled_method(const struct hotspot *vm, struct blob *blob)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t header = blob->header;

	blob->verified_entry =
		offset_in(blob, at->verified_offset != ABSENT
					? blob->start + peek_u16(vm, header + at->verified_offset)
					: peek_word(vm, header + at->verified_entry));
	blob->tier = peek_u8(vm, header + at->tier);
	blob->osr_entry = offset_in(blob, peek_word(vm, header + at->osr_entry));
	/* Like the tier, the field is wider in some versions, but its value is small. */
	blob->frame_complete = offset_in(
		blob, blob->start + (uint64_t)(int16_t)peek_u16(vm, header + at->frame_complete));
	blob->call_stubs = offset_in(blob, header + peek_int(vm, header + at->stub_offset));
	blob->handlers = offset_in(blob, header + peek_int(vm, header + at->exception_offset));
}

bool hotspot_next_codelet(const struct hotspot *vm, struct codelet *codelet)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t queue = peek_word(vm, at->interpreter);

	if (!queue)
		return false;

	uint64_t first = peek_word(vm, queue + at->queue_buffer);
	uint64_t used = peek_int(vm, queue + at->queue_end);
	uint64_t start = codelet->start ? codelet->start + codelet->size : first;

	if (!start || used > LARGEST_INTERPRETER || start - first >= used)
		return false;

	uint64_t size = peek_int(vm, start + at->codelet_size);
	char description[LONGEST_DESCRIPTION];

	if (size < max_u64(at->codelet_header_size, 1) || size > used - (start - first))
		return false;
	*codelet = (struct codelet){start, (uint32_t)size, (uint32_t)at->codelet_header_size,
				    CODELET_OTHER};
	while (codelet->code < min_u64(size, LARGEST_PADDING) &&
	       !peek_int(vm, start + codelet->code))
		codelet->code += sizeof(uint32_t);
	if ((int64_t)peek_int(vm, start + at->codelet_bytecode) >= 0)
		codelet->kind = CODELET_BYTECODE;
	else if (hotspot_read_text(vm, peek_word(vm, start + at->codelet_description), description,
				   sizeof description) &&
		 strstr(description, "method entry point"))
		codelet->kind = CODELET_METHOD_ENTRY;
	return true;
}
