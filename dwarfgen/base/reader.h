/* A cursor over bytes that never reads past their end. It remembers running out and gives zeros
 * from then on, so the caller checks once. Async-signal-safe. */
#ifndef DWARFGEN_BASE_READER_H
#define DWARFGEN_BASE_READER_H

#include "dwarfgen/base/basics.h"

struct reader {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct reader reader_over(const void *bytes, size_t size)
{
	return (struct reader){.at = bytes, .end = (const uint8_t *)bytes + size};
}

static inline size_t reader_left(const struct reader *in)
{
	return (size_t)(in->end - in->at);
}

/* The next size bytes, or NULL. */
static inline const uint8_t *reader_take(struct reader *in, uint64_t size)
{
	const uint8_t *bytes = in->at;

	if (UNLIKELY(size > reader_left(in))) {
		in->at = in->end;
		in->failed = true;
		return NULL;
	}
	in->at += size;
	return bytes;
}

/* A reader of the next size bytes. */
static inline struct reader reader_part(struct reader *in, uint64_t size)
{
	const uint8_t *bytes = reader_take(in, size);

	return bytes ? reader_over(bytes, size) : *in;
}

/* size is at most 8. */
static inline uint64_t reader_unsigned(struct reader *in, size_t size)
{
	const uint8_t *bytes = reader_take(in, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint8_t reader_u8(struct reader *in)
{
	return (uint8_t)reader_unsigned(in, 1);
}

static inline uint16_t reader_u16(struct reader *in)
{
	return (uint16_t)reader_unsigned(in, 2);
}

static inline uint32_t reader_u32(struct reader *in)
{
	return (uint32_t)reader_unsigned(in, 4);
}

static inline uint64_t reader_u64(struct reader *in)
{
	return reader_unsigned(in, 8);
}

static inline uint64_t reader_leb(struct reader *in, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = reader_u8(in);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	reader_take(in, UINT64_MAX);
	return 0;
}

static inline uint64_t reader_uleb(struct reader *in)
{
	return reader_leb(in, false);
}

static inline int64_t reader_sleb(struct reader *in)
{
	return (int64_t)reader_leb(in, true);
}

#endif
