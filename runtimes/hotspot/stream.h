/* A cursor over HotSpot's compressed numbers, in the target's memory. It remembers running out and
 * gives zeros from then on, so the caller checks once. */
#ifndef RUNTIMES_HOTSPOT_STREAM_H
#define RUNTIMES_HOTSPOT_STREAM_H

#include "runtimes/hotspot/layout.h"

struct stream {
	const struct hotspot *vm;
	uint64_t next, end; /* Of the bytes that are not in the buffer yet. */
	uint8_t buffer[64];
	uint8_t used, filled;
	bool failed;
};

static inline struct stream stream_over(const struct hotspot *vm, uint64_t start, uint64_t end)
{
	return (struct stream){.vm = vm, .next = start, .end = end};
}

static inline uint8_t stream_byte(struct stream *in)
{
	if (in->used == in->filled) {
		size_t size =
			in->next < in->end ? min_u64(in->end - in->next, sizeof in->buffer) : 0;

		in->failed |= !size || !memory_read(in->vm->memory, in->next, in->buffer, size);
		if (in->failed)
			return 0;
		in->next += size;
		in->filled = (uint8_t)size;
		in->used = 0;
	}
	return in->buffer[in->used++];
}

/* UNSIGNED5: up to five bytes that weigh 1, 64, 64 * 64 and so on. One below 192 is the last. */
static inline uint32_t stream_unsigned(struct stream *in)
{
	enum { FIRST_TO_GO_ON = 192, BITS = 6, MOST_BYTES = 5 };
	/* The versions that list fields in a stream also keep the byte 0 out of their numbers. */
	uint32_t least = in->vm->layout.class_field_stream != ABSENT;
	uint32_t sum = 0;

	for (unsigned i = 0; i < MOST_BYTES; i++) {
		uint8_t byte = stream_byte(in);

		in->failed |= byte < least;
		sum += (byte - least) << (BITS * i);
		if (byte < FIRST_TO_GO_ON)
			break;
	}
	return in->failed ? 0 : sum;
}

/* Its sign is in the lowest bit. The result wraps around, to be added to another number. */
static inline uint32_t stream_signed(struct stream *in)
{
	uint32_t value = stream_unsigned(in);

	return value >> 1 ^ -(value & 1);
}

#endif
