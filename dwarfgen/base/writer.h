/* A growing byte buffer. It starts in storage that the caller lends and moves to the heap when
 * that is full. It remembers a failure, so the caller checks once, at the end. */
#ifndef DWARFGEN_BASE_WRITER_H
#define DWARFGEN_BASE_WRITER_H

#include "dwarfgen/base/basics.h"

#include <stdlib.h>

/* Offsets within a section are 32 bits wide. */
#define WRITER_LIMIT ((size_t)1 << 30)

enum { MAX_LEB_SIZE = 10 };

struct writer {
	uint8_t *bytes;
	size_t size, capacity;
	int error; /* 0, ENOMEM, or E2BIG past WRITER_LIMIT. */
	bool on_heap;
};

static inline void writer_init(struct writer *out, void *storage, size_t capacity)
{
	*out = (struct writer){.bytes = storage, .capacity = capacity};
}

static inline void writer_deinit(struct writer *out)
{
	if (UNLIKELY(out->on_heap))
		free(out->bytes);
}

/* Moves the used items to the heap, with room for at least `needed`. They stay if that fails. */
void *grow_items(void *items, bool on_heap, size_t used, size_t needed, size_t size,
		 size_t *capacity);

bool writer_grow(struct writer *out, size_t more);

/* Room for up to size bytes at the end, or NULL. writer_commit() says where the writing ended. */
static inline uint8_t *writer_room(struct writer *out, size_t size)
{
	if (UNLIKELY(size > out->capacity - out->size) && !writer_grow(out, size))
		return NULL;
	return out->bytes + out->size;
}

static inline void writer_commit(struct writer *out, const uint8_t *end)
{
	out->size = (size_t)(end - out->bytes);
}

/* size more bytes for the caller to fill in, or NULL. */
static inline void *writer_extend(struct writer *out, size_t size)
{
	uint8_t *at = writer_room(out, size);

	if (at)
		out->size += size;
	return at;
}

static inline uint8_t *put_uleb(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

static inline uint8_t *put_sleb(uint8_t *at, int64_t value)
{
	for (; value >= 0x40 || value < -0x40; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = value & 0x7f;
	return at;
}

static inline uint8_t *put_op(uint8_t *at, uint8_t opcode, uint64_t operand)
{
	*at = opcode;
	return put_uleb(at + 1, operand);
}

/* A ULEB128 of exactly width bytes, which can be changed in place. */
static inline uint8_t *put_padded_uleb(uint8_t *at, uint64_t value, int width)
{
	for (; width > 1; width--, value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

static inline bool writer_bytes(struct writer *out, const void *bytes, size_t size)
{
	void *at = writer_extend(out, size);

	if (at)
		memcpy(at, bytes, size);
	return at;
}

/* A writer also serves as an array of any type. */
#define WRITER_IN(storage)                                                                         \
	((struct writer){.bytes = (uint8_t *)(storage), .capacity = sizeof(storage)})
#define WRITER_PUSH(out, item) writer_bytes(out, &(item), sizeof(item))
#define WRITER_ITEMS(out, type) ((type *)(out)->bytes) /* NOLINT(bugprone-macro-parentheses) */
#define WRITER_COUNT(out, type) ((out)->size / sizeof(type))

static inline void writer_u8(struct writer *out, uint8_t value)
{
	writer_bytes(out, &value, sizeof value);
}

static inline void writer_u32(struct writer *out, uint32_t value)
{
	writer_bytes(out, &value, sizeof value);
}

static inline void writer_u64(struct writer *out, uint64_t value)
{
	writer_bytes(out, &value, sizeof value);
}

static inline void writer_uleb(struct writer *out, uint64_t value)
{
	uint8_t *at = writer_room(out, MAX_LEB_SIZE);

	if (at)
		writer_commit(out, put_uleb(at, value));
}

static inline void writer_sleb(struct writer *out, int64_t value)
{
	uint8_t *at = writer_room(out, MAX_LEB_SIZE);

	if (at)
		writer_commit(out, put_sleb(at, value));
}

/* With its terminator. Returns where it starts. */
static inline uint32_t writer_string(struct writer *out, const char *text)
{
	uint32_t offset = (uint32_t)out->size;

	writer_bytes(out, text, strlen(text) + 1);
	return offset;
}

/* A 32-bit length of what follows it, padded to a multiple of four bytes. */
static inline size_t writer_begin_length(struct writer *out)
{
	size_t field = out->size;

	writer_u32(out, 0);
	return field;
}

static inline void writer_end_length(struct writer *out, size_t field, uint8_t padding)
{
	uint8_t *at = writer_room(out, sizeof(uint32_t));

	if (!at || out->error)
		return;
	memset(at, padding, sizeof(uint32_t));
	out->size = field + align_up(out->size - field, sizeof(uint32_t));
	store_u32(out->bytes + field, (uint32_t)(out->size - field - sizeof(uint32_t)));
}

#endif
