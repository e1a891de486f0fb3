/* musl has no <linux/perf_event.h>, so this file spells out what it needs of that. */
#include "jitreg/outputs/profile/ring.h"

#include "dwarfgen/unwind/perf-registers.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERF_TYPE_SOFTWARE = 1, PERF_COUNT_SW_TASK_CLOCK = 1, PERF_FLAG_FD_CLOEXEC = 8 };
enum { PERF_SAMPLE_REGS_USER = 1 << 12, PERF_SAMPLE_STACK_USER = 1 << 13 };
enum { EXCLUDE_KERNEL = 1 << 5, EXCLUDE_HYPERVISOR = 1 << 6, WATERMARK = 1 << 14 };
enum { PERF_RECORD_SAMPLE = 9, PERF_SAMPLE_REGS_ABI_64 = 2 };

struct event_attributes {
	uint32_t type, size;
	uint64_t config, sample_period, sample_type, read_format, flags;
	uint32_t wakeup_watermark, unused[7];
	uint64_t sample_regs_user;
	uint32_t sample_stack_user, padding;
};

/* The first page of the mapping. */
struct ring_header {
	uint8_t unused[1024];
	uint64_t head, tail;
};

struct record_header {
	uint32_t type;
	uint16_t flags, size;
};

/* The registers follow, the size of the room for the stack, that room, and then the number of its
 * bytes that are filled. */
struct sample_record {
	struct record_header header;
	uint64_t abi;
	uint64_t words[LAYOUT_WORD_LIMIT + 1];
};

static size_t mapping_size(size_t ring_size)
{
	return (size_t)getpagesize() + ring_size;
}

/* Time in the kernel goes to the code that made the system call, if the user may sample there. */
static int open_event(int thread, uint64_t period, size_t size)
{
	enum { ROOM_FOR_THE_REST = 512, ANY_CPU = -1, NO_GROUP = -1 };
	struct event_attributes attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof attributes,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.flags = EXCLUDE_HYPERVISOR | WATERMARK,
		.wakeup_watermark = (uint32_t)size, /* Nobody waits for a wakeup. */
		.sample_regs_user = perf_register_mask(HOST_ARCHITECTURE),
		.sample_stack_user = (uint32_t)(size / RING_SAMPLES - ROOM_FOR_THE_REST),
	};

	for (;; attributes.flags |= EXCLUDE_KERNEL) {
		long fd = syscall(SYS_perf_event_open, &attributes, thread, ANY_CPU, NO_GROUP,
				  (long)PERF_FLAG_FD_CLOEXEC);

		if (fd >= 0 || errno != EACCES || attributes.flags & EXCLUDE_KERNEL)
			return fd < 0 ? -errno : (int)fd;
	}
}

int ring_open(struct ring *ring, int thread, uint64_t period, size_t size)
{
	int fd = open_event(thread, period, size);

	if (fd < 0)
		return fd;

	void *pages = mmap(NULL, mapping_size(size), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	syscall(SYS_close, fd);
	if (pages == MAP_FAILED)
		return -ENOMEM;
	*ring = (struct ring){pages, size};
	return 0;
}

void ring_close(struct ring *ring)
{
	if (ring->header)
		munmap(ring->header, mapping_size(ring->size));
	*ring = (struct ring){0};
}

void ring_replace_with_empty(const struct ring *ring)
{
	if (ring->header)
		(void)mmap(ring->header, mapping_size(0), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

bool ring_is_empty(const struct ring *ring)
{
	return !ring->header ||
	       __atomic_load_n(&ring->header->head, __ATOMIC_ACQUIRE) == ring->header->tail;
}

static void copy_out(const struct ring *ring, uint64_t position, void *to, size_t size)
{
	const char *data = (const char *)ring->header + mapping_size(0);
	size_t offset = position & (ring->size - 1);
	size_t before_end = min_u64(size, ring->size - offset);

	memcpy(mempcpy(to, data + offset, before_end), data, size - before_end);
}

static bool read_sample(const struct ring *ring, uint64_t position, struct stack_copy *sample,
			void *room)
{
	uint64_t mask = perf_register_mask(HOST_ARCHITECTURE), filled = 0;
	size_t count = (size_t)__builtin_popcountll(mask);
	struct sample_record record;

	copy_out(ring, position, &record, sizeof record);

	uint64_t stack =
		position + offsetof(struct sample_record, words) + (count + 1) * sizeof mask;
	uint64_t stack_room = record.words[count];

	if (record.abi != PERF_SAMPLE_REGS_ABI_64 || stack_room > ring->size / RING_SAMPLES)
		return false;
	if (stack_room)
		copy_out(ring, stack + stack_room, &filled, sizeof filled);
	sample->bytes = room;
	sample->size = min_u64(filled, stack_room);
	copy_out(ring, stack, room, sample->size);
	registers_from_perf(&sample->registers, HOST_ARCHITECTURE, record.words, mask);
	return true;
}

bool ring_next(struct ring *ring, struct stack_copy *sample, void *room)
{
	bool has_sample = false;

	while (!has_sample && !ring_is_empty(ring)) {
		uint64_t position = ring->header->tail;
		struct record_header header;

		copy_out(ring, position, &header, sizeof header);
		has_sample = header.type == PERF_RECORD_SAMPLE &&
			     read_sample(ring, position, sample, room);
		__atomic_store_n(&ring->header->tail, position + header.size, __ATOMIC_RELEASE);
	}
	return has_sample;
}
