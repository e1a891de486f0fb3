/* A cursor over bytes of the target that fetches them as it goes, so that a damaged size costs
 * nothing. Like struct reader, it gives zeros once it has failed, so the caller checks once. */
#ifndef RUNTIMES_SUPPORT_BYTE_STREAM_H
#define RUNTIMES_SUPPORT_BYTE_STREAM_H

#include "dwarfgen/base/memory.h"

struct byte_stream {
	struct memory *memory;
	uint64_t at, end;
	bool failed;
	uint64_t buffer_start, buffer_end;
	uint8_t buffer[256];
};

static inline void stream_open(struct byte_stream *in, struct memory *memory, uint64_t start,
			       uint64_t size)
{
	in->memory = memory;
	in->at = start;
	in->end = start + size;
	in->failed = in->end < start;
	in->buffer_start = in->buffer_end = 0;
}

static inline bool stream_has_more(const struct byte_stream *in)
{
	return !in->failed && in->at < in->end;
}

static inline uint8_t stream_byte(struct byte_stream *in)
{
	if (!stream_has_more(in)) {
		in->failed = true;
		return 0;
	}
	if (in->at < in->buffer_start || in->at >= in->buffer_end) {
		size_t size = min_u64(sizeof in->buffer, in->end - in->at);

		in->failed = !memory_read(in->memory, in->at, in->buffer, size);
		if (in->failed)
			return 0;
		in->buffer_start = in->at;
		in->buffer_end = in->at + size;
	}
	return in->buffer[in->at++ - in->buffer_start];
}

#endif
