#include "jitreg/outputs/profile/stream.h"

#include "jitreg/base/memory.h"
#include "jitreg/base/retire.h"
#include "jitreg/base/safe-read.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A step is a whole page on every target. */
enum { STEP = 1 << 16, WINDOW_SIZE = 3 * STEP };

struct window {
	struct retired retired;
	uint8_t *bytes;
	uint64_t start;
};

static bool fail_at(struct stream *stream, uint64_t offset, int error)
{
	int none = 0;

	if (__atomic_compare_exchange_n(&stream->error, &none, error, false, __ATOMIC_RELAXED,
					__ATOMIC_RELAXED))
		stream->good_size = offset;
	return false;
}

/* A store to a file that someone has cut short would be a SIGBUS. */
static bool is_intact(const struct window *window)
{
	return memory_is_readable((uintptr_t)window->bytes + WINDOW_SIZE - 1, 1);
}

bool stream_append(struct stream *stream, const void *bytes, size_t size)
{
	if (__atomic_load_n(&stream->error, __ATOMIC_RELAXED))
		return false;

	const struct window *window = __atomic_load_n(&stream->window, __ATOMIC_ACQUIRE);
	uint64_t offset = __atomic_fetch_add(&stream->size, size, __ATOMIC_RELAXED);

	if (window && !is_intact(window))
		return fail_at(stream, offset, -ESTALE);
	if (window && offset - window->start + size <= WINDOW_SIZE) {
		store_records(window->bytes + (offset - window->start), bytes, size);
		return true;
	}

	int result = output_file_write(&stream->file, offset, bytes, size);

	return !result || fail_at(stream, offset, result);
}

static void unmap_window(struct retired *retired)
{
	munmap(((struct window *)retired)->bytes, WINDOW_SIZE);
	free(retired);
}

/* NULL if it cannot be had, which only makes appends slower. */
static struct window *map_window(struct stream *stream, uint64_t start)
{
	if (output_file_reserve(&stream->file, start, WINDOW_SIZE))
		return NULL;

	struct window *window = malloc(sizeof *window);
	uint8_t *bytes = window ? mmap(NULL, WINDOW_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
				       stream->file.held.fd, (off_t)start)
				: MAP_FAILED;

	if (bytes == MAP_FAILED) {
		free(window);
		return NULL;
	}
	memory_prefault(bytes, WINDOW_SIZE);
	*window = (struct window){.bytes = bytes, .start = start};
	return window;
}

int stream_look_ahead(struct stream *stream)
{
	uint64_t size = __atomic_load_n(&stream->size, __ATOMIC_RELAXED);
	int error = __atomic_load_n(&stream->error, __ATOMIC_RELAXED);
	struct window *old = stream->window;

	if (error || (old && (size + STEP < old->start + WINDOW_SIZE || !is_intact(old))))
		return error;

	struct window *window = map_window(stream, size & -(uint64_t)STEP);

	if (window)
		__atomic_store_n(&stream->window, window, __ATOMIC_RELEASE);
	if (window && old)
		retire(&old->retired, unmap_window);
	return 0;
}

void stream_trim(struct stream *stream)
{
	uint64_t size = stream->error ? stream->good_size : stream->size;

	if (stream->error != -ESTALE)
		output_file_trim(&stream->file, size);
}

void stream_close(struct stream *stream)
{
	if (stream->window)
		unmap_window(&stream->window->retired);
	held_file_close(&stream->file.held);
}
