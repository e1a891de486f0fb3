#include "runtimes/v8/heap/objects.h"

#include "dwarfgen/base/hash.h"

enum { STRONG_TAG = 1, WEAK_BIT = 2, LARGEST_TABLE = 16 << 20 };

static const struct object no_object = {.type = NO_OBJECT};

static int32_t type_in_map(const struct heap *heap, uint64_t map)
{
	return (int32_t)heap_unsigned(heap, map - STRONG_TAG + MAP_TYPE, sizeof(uint16_t));
}

/* The old copy of a map that has moved still has its type. */
static bool is_map(const struct heap *heap, uint64_t map)
{
	uint64_t first = heap_word(heap, map - STRONG_TAG);

	if (is_aligned_address(first))
		first = heap_word(heap, first);
	return is_aligned_address(first - STRONG_TAG) &&
	       type_in_map(heap, first) == heap->layout.types.map;
}

struct object object_of(struct heap *heap, uint64_t value)
{
	uint64_t address = (value & ~(uint64_t)WEAK_BIT) - STRONG_TAG;

	if (!is_aligned_address(address))
		return no_object;

	uint64_t map = heap_word(heap, address);

	if (map == address)
		return (struct object){address, PINNED_OBJECT};
	if (is_aligned_address(map)) {
		address = map;
		map = heap_word(heap, address);
	}
	if (!is_aligned_address(map - STRONG_TAG))
		return no_object;

	size_t slot = hash_word(0, map) % MAP_CACHE_SIZE;

	if (heap->maps[slot].map != map) {
		if (!is_map(heap, map))
			return no_object;
		heap->maps[slot].map = map;
		heap->maps[slot].type = type_in_map(heap, map);
	}
	return (struct object){address, heap->maps[slot].type};
}

static uint32_t array_length(const struct heap *heap, struct object array)
{
	uint64_t length = heap_word(heap, array.address + ARRAY_LENGTH);

	return is_small_integer(length) && length >> 32 <= LARGEST_TABLE ? length >> 32 : 0;
}

struct value_array value_array_of(struct heap *heap, uint64_t value)
{
	const struct layout *layout = &heap->layout;
	struct object array = object_of(heap, value);

	if (array.type != layout->types.fixed_array &&
	    array.type != layout->types.trusted_fixed_array &&
	    array.type != layout->types.protected_fixed_array &&
	    array.type != layout->types.weak_fixed_array &&
	    array.type != layout->types.trusted_weak_fixed_array)
		return (struct value_array){0};
	return (struct value_array){array.address + ARRAY_ITEMS, array_length(heap, array)};
}

void stream_open_array(struct byte_stream *in, struct heap *heap, uint64_t value)
{
	struct object array = object_of(heap, value);
	bool is_array = array.type == heap->layout.types.byte_array ||
			array.type == heap->layout.types.trusted_byte_array;

	stream_open(in, heap->memory, array.address + ARRAY_ITEMS,
		    is_array ? array_length(heap, array) : 0);
	in->failed = !is_array;
}

uint64_t stream_number(struct byte_stream *in)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = stream_byte(in);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	in->failed = true;
	return 0;
}
