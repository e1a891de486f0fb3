#include "tools/target/stdio-buffers.h"

#include "runtimes/support/intern.h"

#include <fnmatch.h>

/* The start of glibc's struct _IO_FILE, which is part of its ABI. */
struct glibc_stream {
	uint16_t flags, mark;
	uint64_t read_pointer, read_end, read_base, write_base, write_pointer, write_end;
	uint64_t buffer_base, buffer_end, save_base, backup_base, save_end, markers, next;
};

enum {
	STREAM_MARK = 0xfbad,
	MOST_STREAMS = 4096,
	MOST_DATA_SIZE = 1 << 20,
	MOST_UNWRITTEN_SIZE = 64 << 20, /* Of all streams. */
};

struct stream_search {
	const struct address_space *space;
	struct stdio_buffers *buffers;
	struct intern_table seen;
	uint64_t size_left;
};

static void follow_streams(struct stream_search *search, uint64_t address)
{
	struct glibc_stream stream;

	for (; intern_count(&search->seen) < MOST_STREAMS &&
	       intern_find(&search->seen, &address, sizeof address) == NOT_INTERNED &&
	       address_space_read(search->space, address, &stream, sizeof stream) &&
	       stream.mark == STREAM_MARK;
	     address = stream.next) {
		struct unwritten_bytes found = {.size = stream.write_pointer - stream.write_base};

		intern(&search->seen, &address, sizeof address);
		if (found.size && found.size <= search->size_left)
			found.bytes =
				address_space_copy(search->space, stream.write_base, found.size);
		if (found.bytes) {
			search->size_left -= found.size;
			ARRAY_PUSH(&search->buffers->list, found);
		}
	}
}

static bool is_data_of_libc(const struct mapping *mapping)
{
	return mapping->writable && mapping->path && mapping->stored_size <= MOST_DATA_SIZE &&
	       fnmatch("libc[.-]*", basename(mapping->path), 0) == 0;
}

void stdio_buffers_find(struct stdio_buffers *buffers, const struct address_space *space)
{
	struct stream_search search = {space, buffers, .size_left = MOST_UNWRITTEN_SIZE};

	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct mapping *mapping = &space->mappings.items[i];

		if (!is_data_of_libc(mapping))
			continue;

		uint64_t *words = address_space_copy(space, mapping->start, mapping->stored_size);

		for (size_t k = 0; words && k < mapping->stored_size / sizeof *words; k++)
			follow_streams(&search, words[k]);
		free(words);
	}
	intern_deinit(&search.seen);
}

void stdio_buffers_deinit(struct stdio_buffers *buffers)
{
	for (size_t i = 0; i < buffers->list.count; i++)
		free(buffers->list.items[i].bytes);
	free(buffers->list.items);
}
