#include "jitreg/base/safe-read.h"

#include "jitreg/base/own-stack.h"
#include "jitreg/base/sandbox.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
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

/* An interpreted call's rules go back and forth between a few pages. */
static bool is_readable_for_walk(struct readable *readable, uint64_t address, size_t size)
{
	uint64_t page = page_of(address), *pages = readable->pages;
	size_t at = 0;

	if (!page || page != page_of(address + size - 1))
		return memory_is_readable(address, size);
	while (at < COUNT_OF(readable->pages) - 1 && pages[at] != page)
		at++;
	if (pages[at] != page && !probe(page))
		return false;
	for (; at; at--)
		pages[at] = pages[at - 1];
	pages[0] = page;
	return true;
}

bool readable_prove(struct readable *readable, uint64_t address)
{
	if (readable->shift)
		return false;

	uint64_t here = (uintptr_t)__builtin_frame_address(0);
	uint64_t start = page_of(here), end = own_stack_end(here);

	if (!end || address < start || address > end - WORD) {
		if (!is_readable_for_walk(readable, address, WORD))
			return false;
		start = readable_has(readable, page_of(address) - WORD) ? readable->start
									: page_of(address);
		end = page_of(address + WORD - 1) + SMALLEST_PAGE;
	}
	readable->start = start;
	readable->count = end - start - WORD + 1;
	return true;
}

/* memcpy() would bring a sanitizer's checks back. */
__attribute__((no_sanitize("address", "thread"))) static void copy_proved(void *to, uint64_t from,
									  size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)to)[i] = ((const volatile uint8_t *)from)[i];
}

/* size is a page at most, here and below. */
static bool read_words(struct readable *readable, uint64_t address, void *to, size_t size)
{
	if (!readable_reach(readable, address))
		return false;
	if (LIKELY(size == WORD))
		store_u64(to, load_proved(address + readable->shift));
	else if (size < WORD || readable_reach(readable, address + size - WORD))
		copy_proved(to, address + readable->shift, size);
	else
		return false;
	return true;
}

static bool read_stack(struct memory *memory, uint64_t address, void *to, size_t size)
{
	return read_words((struct readable *)((char *)memory - offsetof(struct readable, stack)),
			  address, to, size);
}

/* Only words are likely to be on the stack, so code does not displace what is known of that. */
static bool read_anything(struct memory *memory, uint64_t address, void *to, size_t size)
{
	struct readable *readable = (struct readable *)memory;

	if (readable_has(readable, address) || (size == WORD && !readable->shift))
		return read_words(readable, address, to, size);
	if (!is_readable_for_walk(readable, address, size))
		return false;
	copy_proved(to, address, size);
	return true;
}

void readable_init(struct readable *readable)
{
	*readable = (struct readable){.memory.read = read_anything, .stack.read = read_stack};
}

void readable_use_copy(struct readable *readable, uint64_t address, const void *copy, size_t size)
{
	readable->start = address;
	readable->count = size < WORD ? 0 : size - WORD + 1;
	readable->shift = size ? (uintptr_t)copy - address : 1;
}

__attribute__((no_sanitize("address", "thread"))) bool memory_holds(uint64_t address,
								    const void *bytes, size_t size)
{
	if (!memory_is_readable(address, size))
		return false;
	for (size_t i = 0; i < size; i++)
		if (((const volatile uint8_t *)address)[i] != ((const uint8_t *)bytes)[i])
			return false;
	return true;
}
