#include "jitreg/outputs/mapped-file.h"

#include "jitreg/base/memory.h"
#include "jitreg/base/safe-read.h"

#include <errno.h>
#include <sys/mman.h>

/* The smallest is a whole page on every target. */
enum { SMALLEST_STEP = 1 << 16, LARGEST_STEP = 1 << 19 };

static const uint64_t spare_word;

/* perf inject reads a whole dump again for each mmap() of it, and does not hear of mremap(). */
static int slide_window(struct mapped_file *file, uint64_t end)
{
	size_t size = end - file->window_start;
	uint8_t *window = file->window ? mremap(file->window, file->window_end - file->window_start,
						size, MREMAP_MAYMOVE)
				       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
					      file->file.held.fd, 0);
	size_t finished = (file->size & -(uint64_t)SMALLEST_STEP) - file->window_start;

	if (window == MAP_FAILED)
		return -errno;
	if (finished)
		munmap(window, finished);
	file->window = window + finished;
	file->window_start += finished;
	file->window_end = end;
	return 0;
}

static uint8_t *address_of(const struct mapped_file *file, uint64_t offset)
{
	return file->window + (offset - file->window_start);
}

/* Steps are powers of two at their own alignment, which suits the kernel's large pages. */
static int grow(struct mapped_file *file, uint64_t needed)
{
	int64_t size = held_file_size(&file->file.held);
	uint64_t step = SMALLEST_STEP;

	if (size != (int64_t)file->reserved)
		return size < 0 ? (int)size : -ESTALE;
	while (step < min_u64(file->size, LARGEST_STEP))
		step *= 2;

	uint64_t end = align_up(needed, step),
		 first_new = file->reserved & -(uint64_t)SMALLEST_STEP;
	int result = output_file_write_zeros(&file->file, file->reserved, end - file->reserved);

	if (!result && end > file->window_end)
		result = slide_window(file, end);
	if (result)
		return result;
	memory_prefault(address_of(file, first_new), end - first_new);
	file->reserved = end;
	return 0;
}

/* A store to a file that someone has cut short would be a SIGBUS. */
static bool is_intact(const struct mapped_file *file)
{
	return memory_holds((uintptr_t)address_of(file, file->reserved - sizeof spare_word),
			    &spare_word, sizeof spare_word);
}

uint8_t *mapped_file_room(struct mapped_file *file, size_t size, int *result)
{
	uint64_t needed = file->size + size + sizeof spare_word;

	*result = needed > file->reserved ? grow(file, needed) : is_intact(file) ? 0 : -ESTALE;
	return *result ? NULL : address_of(file, file->size);
}

void mapped_file_trim(struct mapped_file *file)
{
	const struct held_file *held = &file->file.held;

	if (file->window && held_file_size(held) >= (int64_t)file->reserved &&
	    (file->size == file->reserved || is_intact(file)) &&
	    !output_file_trim(&file->file, file->size))
		file->reserved = file->size;
}

void mapped_file_close(struct mapped_file *file)
{
	if (file->window)
		munmap(file->window, file->window_end - file->window_start);
	held_file_close(&file->file.held);
	file->window = NULL;
	file->window_start = file->window_end = file->size = file->reserved = 0;
}
