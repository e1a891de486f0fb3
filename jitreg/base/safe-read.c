#include "jitreg/base/safe-read.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The smallest page of any target. */
enum { PAGE = 4096, WORD = sizeof(uint64_t) };

/* How far one walk probes to join an address to the thread's own stack. */
enum { LONGEST_JOIN = 16 << 20 };

/* glibc allocates a library's other thread-local storage at its first use, with malloc. */
#ifdef __GLIBC__
#define SIGNAL_SAFE_TLS __attribute__((tls_model("initial-exec")))
#else
#define SIGNAL_SAFE_TLS
#endif

/* Each store leaves this true, for a signal handler that comes next. */
static _Thread_local volatile struct {
	uint64_t low, high; /* Readable for as long as the thread lives. high is 0 at first. */
	uint64_t floor;	    /* The stack does not go on below this. */
} own_stack SIGNAL_SAFE_TLS;

static uint64_t page_of(uint64_t address)
{
	return address & -(uint64_t)PAGE;
}

/* The kernel reads the new mask before it refuses the operation. Unlike process_vm_readv, this
 * call is open in sandboxes and emulators. */
static bool probe(uint64_t page)
{
	enum { NO_OPERATION = -1, KERNEL_MASK_SIZE = 8 };
	int saved = errno;
	bool is_readable =
		syscall(SYS_rt_sigprocmask, NO_OPERATION, page, NULL, KERNEL_MASK_SIZE) < 0 &&
		errno == EINVAL;

	errno = saved;
	return is_readable;
}

bool memory_is_readable(uint64_t address, size_t size)
{
	uint64_t last = page_of(address + size - 1);

	return probe(page_of(address)) && (last == page_of(address) || probe(last));
}

/* The kernel puts AT_RANDOM's bytes above the first stack, and a thread's descriptor is above its
 * stack in the same mapping. */
static void find_own_stack(void)
{
	bool is_first = syscall(SYS_gettid) == getpid();
	uint64_t top = page_of(is_first ? getauxval(AT_RANDOM) : (uintptr_t)pthread_self());

	own_stack.low = top;
	own_stack.high = top + PAGE;
}

/* A guard page or a gap lies below each stack, so what joins it without one is part of it. */
static bool is_in_own_stack(uint64_t address)
{
	if (!own_stack.high)
		find_own_stack();

	uint64_t low = own_stack.low;

	if (address >= low)
		return address <= own_stack.high - WORD;
	if (address < own_stack.floor || low - address > LONGEST_JOIN)
		return false;
	for (uint64_t page = page_of(address); page < low; page += PAGE) {
		if (!probe(page)) {
			own_stack.floor = page + PAGE;
			return false;
		}
	}
	own_stack.low = page_of(address);
	return true;
}

bool readable_prove(struct readable *readable, uint64_t address)
{
	uint64_t start = page_of(address);
	uint64_t end = page_of(address + WORD - 1) + PAGE;

	if (is_in_own_stack(address)) {
		start = own_stack.low;
		end = own_stack.high;
	} else if (!memory_is_readable(address, WORD)) {
		return false;
	} else if (readable_has(*readable, start - WORD)) {
		start = readable->start;
	}
	*readable = (struct readable){start, end - start - WORD + 1};
	return true;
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
