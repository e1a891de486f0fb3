#include "tools/target/compressed-core.h"

#include "runtimes/support/allocate.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

enum { CHUNK_SIZE = 1 << 17, HOLE_SIZE = 1 << 12 };

struct unpacker {
	int packed, plain;
	uint64_t read, written;
	ZSTD_DStream *stream;
	ZSTD_inBuffer in;
	bool has_ended;
	uint8_t input[CHUNK_SIZE], output[CHUNK_SIZE];
};

/* Returns the bytes in output, which are fewer than it holds only at the end. */
static size_t unpack_chunk(struct unpacker *unpacker)
{
	ZSTD_outBuffer out = {unpacker->output, CHUNK_SIZE, 0};

	while (out.pos < out.size && !unpacker->has_ended) {
		size_t before = out.pos;

		if (unpacker->in.pos == unpacker->in.size) {
			ssize_t size = pread(unpacker->packed, unpacker->input, CHUNK_SIZE,
					     (off_t)unpacker->read);

			unpacker->in = (ZSTD_inBuffer){unpacker->input, size > 0 ? size : 0, 0};
			unpacker->read += unpacker->in.size;
		}
		unpacker->has_ended = ZSTD_isError(ZSTD_decompressStream(unpacker->stream, &out,
									 &unpacker->in)) ||
				      (!unpacker->in.size && out.pos == before);
	}
	return out.pos;
}

static bool is_hole(const uint8_t *bytes, size_t left)
{
	return left >= HOLE_SIZE && !bytes[0] && memcmp(bytes, bytes + 1, HOLE_SIZE - 1) == 0;
}

/* Most of a large core is zeros, which take no room on the disk. */
static bool write_chunk(struct unpacker *unpacker, size_t size)
{
	for (size_t start = 0, end; start < size; start = end + HOLE_SIZE) {
		for (end = start; end < size && !is_hole(unpacker->output + end, size - end);)
			end = min_u64(end + HOLE_SIZE, size);
		errno = ENOSPC;
		if (end > start &&
		    pwrite(unpacker->plain, unpacker->output + start, end - start,
			   (off_t)(unpacker->written + start)) != (ssize_t)(end - start))
			return false;
	}
	unpacker->written += size;
	return true;
}

static int unpack(struct unpacker *unpacker, struct problem *problem)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";
	size_t size = unpack_chunk(unpacker);
	Elf64_Ehdr header;

	memcpy(&header, unpacker->output, sizeof header);
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_CORE)
		return refuse(problem, EINVAL, "is compressed with zstd, but holds no core");

	char *path = format_string("%s/jitreg-core-XXXXXX", folder);

	unpacker->plain = mkostemp(path, O_CLOEXEC);

	bool is_written = unpacker->plain >= 0 && unlink(path) == 0;

	for (; is_written && size; size = is_written ? unpack_chunk(unpacker) : 0)
		is_written = write_chunk(unpacker, size);

	int error =
		is_written && ftruncate(unpacker->plain, (off_t)unpacker->written) == 0 ? 0 : errno;

	free(path);
	if (!error)
		return unpacker->plain;
	if (unpacker->plain >= 0)
		close(unpacker->plain);
	return refuse(problem, error, "cannot be unpacked into %s: %s; set TMPDIR", folder,
		      strerror(error));
}

int unpack_core(int fd, struct problem *problem)
{
	struct unpacker *unpacker = allocate(1, sizeof *unpacker);

	unpacker->packed = fd;
	unpacker->stream = ZSTD_createDStream();
	if (!unpacker->stream)
		out_of_memory();

	int result = unpack(unpacker, problem);

	ZSTD_freeDStream(unpacker->stream);
	free(unpacker);
	return result;
}
