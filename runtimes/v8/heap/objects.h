/* Objects in V8's heap, also while the garbage collector is moving them.
 *
 * A value is a word: a small integer in its upper half, or an object's address plus one. An object
 * starts with its map, which gives its type. One that has been moved starts with its new address
 * instead, which is followed here. */
#ifndef RUNTIMES_V8_HEAP_OBJECTS_H
#define RUNTIMES_V8_HEAP_OBJECTS_H

#include "runtimes/support/byte-stream.h"
#include "runtimes/v8/heap/layout.h"

/* Types of our own. The collector hides the map of an object that it keeps in place. */
enum { NO_OBJECT = -2, PINNED_OBJECT = -3 };

enum { MAP_CACHE_SIZE = 64, TARGET_PAGE = 4096 };

struct heap {
	struct memory *memory;
	struct layout layout;
	struct {
		uint64_t map;
		int32_t type;
	} maps[MAP_CACHE_SIZE]; /* Those checked in this pause. */
};

struct object {
	uint64_t address; /* Without the tag, or 0. */
	int32_t type;
};

static inline void heap_begin_pause(struct heap *heap)
{
	memset(heap->maps, 0, sizeof heap->maps);
}

/* These give 0 for what cannot be read. */
static inline uint64_t heap_unsigned(const struct heap *heap, uint64_t address, size_t size)
{
	uint64_t value;

	memory_unsigned(heap->memory, address, size, &value);
	return value;
}

static inline uint64_t heap_word(const struct heap *heap, uint64_t address)
{
	return heap_unsigned(heap, address, WORD);
}

static inline uint32_t heap_u32(const struct heap *heap, uint64_t address)
{
	return (uint32_t)heap_unsigned(heap, address, sizeof(uint32_t));
}

static inline bool is_small_integer(uint64_t value)
{
	return !(uint32_t)value;
}

static inline int32_t small_integer(uint64_t value)
{
	return (int32_t)(value >> 32);
}

/* Whether a word could be the address of something that is aligned to words. */
static inline bool is_aligned_address(uint64_t word)
{
	return word >= TARGET_PAGE && !(word >> 47) && !(word % WORD);
}

/* Address number index in a search that goes from a middle to both sides in turn. */
static inline uint64_t outward(uint64_t middle, unsigned index, uint64_t stride)
{
	return index % 2 ? middle - (index / 2 + 1) * stride : middle + index / 2 * stride;
}

/* What a value refers to, strongly or weakly. */
struct object object_of(struct heap *heap, uint64_t value);

/* The same, but with no address unless it has that type. */
static inline uint64_t address_if(struct object object, int32_t type)
{
	return object.type == type ? object.address : 0;
}

static inline struct object object_at(struct heap *heap, uint64_t address)
{
	return object_of(heap, heap_word(heap, address));
}

/* An array of values. Its length is 0 if the object is none. */
struct value_array {
	uint64_t items;
	uint32_t length;
};

struct value_array value_array_of(struct heap *heap, uint64_t value);

/* 0 past the end. */
static inline uint64_t value_array_get(const struct heap *heap, struct value_array array,
				       uint64_t index)
{
	return index < array.length ? heap_word(heap, array.items + index * WORD) : 0;
}

/* Over a ByteArray. It has failed if the value is none. */
void stream_open_array(struct byte_stream *in, struct heap *heap, uint64_t value);

/* Seven bits in each byte, the lowest first. */
uint64_t stream_number(struct byte_stream *in);

#endif
