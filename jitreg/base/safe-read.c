#include "jitreg/base/safe-read.h"

#include "jitreg/base/lasting.h"
#include "jitreg/base/own-stack.h"
#include "jitreg/base/sandbox.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define RUNNING_ON_VALGRIND 0
#endif

enum { WORD = sizeof(uint64_t) };

/* The kernel reads the new mask before it refuses the operation. Unlike process_vm_readv, this
 * call is open in containers and emulators. */
static bool probe_by_signal_mask(uint64_t page)
{
	enum { NO_OPERATION = -1, KERNEL_MASK_SIZE = 8 };

	return syscall(SYS_rt_sigprocmask, NO_OPERATION, page, NULL, KERNEL_MASK_SIZE) < 0 &&
	       errno == EINVAL;
}

/* It came with Linux 5.14. An emulator may accept any advice, even for the page at 0. */
static bool probe_by_advice(uint64_t page)
{
	enum { POPULATE_READ = 22 };

	return syscall(SYS_madvise, page & -getauxval(AT_PAGESZ), 1L, POPULATE_READ) == 0 &&
	       syscall(SYS_madvise, 0L, 1L, POPULATE_READ) != 0;
}

static bool probe(uint64_t page)
{
	/* valgrind takes the other call for a mistake. */
	bool advises = is_sandboxed() || RUNNING_ON_VALGRIND;
	int saved = errno;
	bool is_readable = page && (advises ? probe_by_advice(page) : probe_by_signal_mask(page));

	errno = saved;
	return is_readable;
}

bool memory_is_readable(uint64_t address, size_t size)
{
	uint64_t last = page_of(address + size - 1);

	return probe(page_of(address)) && (last == page_of(address) || probe(last));
}

/* The thread's id, since the process's is of no use once its first thread has ended. */
enum copied copy_by_kernel(uint64_t address, void *to, size_t size)
{
	if (is_sandboxed() || walks_for_debugger)
		return COPY_REFUSED;

	struct iovec ours = {to, size}, theirs = {(void *)address, size};
	int saved = errno;
	long count = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &ours, 1L, &theirs, 1L, 0L);
	bool is_refused = count < 0 && errno != EFAULT;

	errno = saved;
	return count == (long)size ? COPIED : is_refused ? COPY_REFUSED : COPY_UNREADABLE;
}

/* memcpy() would bring a sanitizer's checks back. */
__attribute__((no_sanitize("address", "thread"))) static void copy_proved(void *to, uint64_t from,
									  size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)to)[i] = ((const volatile uint8_t *)from)[i];
}

bool memory_copy(uint64_t address, void *to, size_t size)
{
	enum copied copied = copy_by_kernel(address, to, size);

	if (copied != COPY_REFUSED)
		return copied == COPIED;
	if (!memory_is_readable(address, size))
		return false;
	copy_proved(to, address, size);
	return true;
}

/* Makes it have the address, if that is on a stack that no other thread can take away. */
static bool reach(struct readable *readable, uint64_t address)
{
	if (readable_has(readable, address))
		return true;
	if (readable->shift)
		return false;

	uint64_t here = (uintptr_t)__builtin_frame_address(0);
	uint64_t start = page_of(here), end = own_stack_end(here) ?: start + SMALLEST_PAGE;

	if (address < start || address > end - WORD) {
		/* A handler's alternate stack leads here. The host may have protected a page. */
		end = own_stack_end(address);
		if (!end || address > end - WORD || !memory_is_readable(address, WORD))
			return false;
		start = readable_has(readable, page_of(address) - WORD) ? readable->start
									: page_of(address);
		end = min_u64(end, page_of(address + WORD - 1) + SMALLEST_PAGE);
	}
	readable->start = start;
	readable->count = end - start - WORD + 1;
	return true;
}

/* size is a page at most, here and below. */
static bool read_reached(struct readable *readable, uint64_t address, void *to, size_t size)
{
	if (!reach(readable, address))
		return false;
	if (LIKELY(size == WORD))
		store_u64(to, load_proved(address + readable->shift));
	else if (size < WORD || reach(readable, address + size - WORD))
		copy_proved(to, address + readable->shift, size);
	else
		return false;
	return true;
}

static bool window_has(const struct window *window, uint64_t address)
{
	uint64_t offset = address - window->start;

	return offset < window->size && offset + WORD <= window->size;
}

/* Saved registers lie just below the return address, which is read first. */
static bool move_window(struct window *window, uint64_t address)
{
	enum { BELOW = 6 * WORD };
	uint64_t start = address - min_u64(BELOW, address - page_of(address));
	uint64_t end = page_of(address + WORD - 1) + SMALLEST_PAGE;
	uint32_t size = (uint32_t)min_u64(end - start, window->room);

	window->start = start;
	window->size = memory_copy(start, window + 1, size) ? size : 0;
	return window_has(window, address);
}

bool readable_fetch(struct readable *readable, struct window *window, uint64_t address,
		    uint64_t *value)
{
	if (!window_has(window, address)) {
		if (read_reached(readable, address, value, WORD))
			return true;
		if (readable->shift || !move_window(window, address))
			return false;
	}
	*value = load_u64((const uint8_t *)(window + 1) + (address - window->start));
	return true;
}

static bool read_stack(struct memory *memory, uint64_t address, void *to, size_t size)
{
	struct readable *readable =
		(struct readable *)((char *)memory - offsetof(struct readable, stack));
	uint64_t word;

	if (UNLIKELY(size != WORD))
		return read_reached(readable, address, to, size) ||
		       (!readable->shift && memory_copy(address, to, size));
	if (!readable_load(readable, address, &word))
		return false;
	store_u64(to, word);
	return true;
}

/* Only words are likely to be on the stack, so code does not displace what is known of that.
 * What is not a stack may change during the walk, so the window is not for it. */
static bool read_anything(struct memory *memory, uint64_t address, void *to, size_t size)
{
	struct readable *readable = (struct readable *)memory;

	if (readable_has(readable, address))
		return read_reached(readable, address, to, size);
	if (size == WORD && is_lasting(address, WORD)) {
		store_u64(to, load_proved(address));
		return true;
	}
	return (size == WORD && read_reached(readable, address, to, size)) ||
	       memory_copy(address, to, size);
}

void readable_init(struct readable *readable)
{
	readable->memory.read = read_anything;
	readable->stack.read = read_stack;
	readable->start = readable->count = readable->shift = 0;
	readable->window = (struct window){.room = sizeof readable->window_room};
}

void readable_use_copy(struct readable *readable, uint64_t address, const void *copy, size_t size)
{
	readable->start = address;
	readable->count = size < WORD ? 0 : size - WORD + 1;
	readable->shift = size ? (uintptr_t)copy - address : 1;
}
