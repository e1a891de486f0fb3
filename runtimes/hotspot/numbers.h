/* HotSpot's compressed numbers. */
#ifndef RUNTIMES_HOTSPOT_NUMBERS_H
#define RUNTIMES_HOTSPOT_NUMBERS_H

#include "runtimes/hotspot/layout.h"
#include "runtimes/support/byte-stream.h"

/* UNSIGNED5: up to five bytes that weigh 1, 64, 64 * 64 and so on. One below 192 is the last. */
static inline uint32_t stream_unsigned(struct byte_stream *in, const struct hotspot *vm)
{
	enum { FIRST_TO_GO_ON = 192, BITS = 6, MOST_BYTES = 5 };
	/* The versions that list fields in a stream also keep the byte 0 out of their numbers. */
	uint32_t least = vm->layout.class_field_stream != ABSENT;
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
static inline uint32_t stream_signed(struct byte_stream *in, const struct hotspot *vm)
{
	uint32_t value = stream_unsigned(in, vm);

	return value >> 1 ^ -(value & 1);
}

#endif
