#include "jitreg/objects/descriptors.h"

#include "dwarfgen/object/sections.h"
#include "jitreg/base/safe-read.h"
#include "jitreg/base/segments.h"
#include "jitreg/debugger/protocol.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
	uint64_t addresses[MOST_DESCRIPTORS]; /* The first stays 0, for ours. */
	uint64_t last_library, its_dynamic_section;
} descriptors;

static void remember_descriptor(uint64_t address)
{
	for (int i = 1; i < MOST_DESCRIPTORS && address != (uintptr_t)winning_symbols.descriptor;
	     i++) {
		uint64_t known = 0;

		if (__atomic_compare_exchange_n(&descriptors.addresses[i], &known, address, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
		    known == address)
			return;
	}
}

/* System calls, because the C library's wrappers are points of cancellation. */
static void search_file(const char *path, uint64_t bias)
{
	long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	long size = fd < 0 ? 0 : syscall(SYS_lseek, fd, 0L, SEEK_END);
	void *bytes = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, (int)fd, 0)
			       : MAP_FAILED;
	struct elf_object file;

	if (fd >= 0)
		syscall(SYS_close, fd);
	if (bytes == MAP_FAILED)
		return;

	uint64_t value =
		elf_object_init(&file, bytes, (size_t)size) ? 0 : find_jit_descriptor(&file);

	if (value)
		remember_descriptor(bias + value);
	munmap(bytes, (size_t)size);
}

/* New libraries join the end of the list. */
static uint64_t first_new_library(void)
{
	uint64_t last = __atomic_load_n(&descriptors.last_library, __ATOMIC_RELAXED), next = 0;
	struct link_map library;

	if (!last || !memory_copy(last, &library, sizeof library) ||
	    (uintptr_t)library.l_ld !=
		    __atomic_load_n(&descriptors.its_dynamic_section, __ATOMIC_RELAXED))
		return (uintptr_t)first_loaded_library();
	if (library.l_prev)
		memory_copy((uintptr_t)&library.l_prev->l_next, &next, sizeof next);
	return !library.l_prev || next == last ? (uintptr_t)library.l_next
					       : (uintptr_t)first_loaded_library();
}

void descriptors_search(void)
{
	enum { MOST_LIBRARIES = 1 << 14 };
	uint64_t at = first_new_library();
	struct link_map library;

	for (int i = 0; i < MOST_LIBRARIES && at && memory_copy(at, &library, sizeof library);
	     i++) {
		search_file(library.l_prev ? library.l_name : "/proc/self/exe", library.l_addr);
		__atomic_store_n(&descriptors.last_library, at, __ATOMIC_RELAXED);
		__atomic_store_n(&descriptors.its_dynamic_section, (uintptr_t)library.l_ld,
				 __ATOMIC_RELAXED);
		at = (uintptr_t)library.l_next;
	}
}

uint64_t descriptor_first_entry(unsigned index)
{
	uint64_t address = __atomic_load_n(&descriptors.addresses[index], __ATOMIC_RELAXED);
	struct jit_descriptor descriptor;

	if (!index)
		return load_proved((uintptr_t)&winning_symbols.descriptor->first_entry);
	return address && memory_copy(address, &descriptor, sizeof descriptor) &&
			       descriptor.version == 1
		       ? (uintptr_t)descriptor.first_entry
		       : 0;
}
