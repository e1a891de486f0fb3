#include "jitreg/walk/program-frames.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

/* System calls, because the C library's wrappers are points of cancellation. */
static bool read_at(long fd, uint64_t offset, void *to, size_t size)
{
	return syscall(SYS_pread64, fd, to, size, offset) == (long)size;
}

static bool find_section(long fd, uint64_t bias, Elf64_Shdr *section)
{
	static const char wanted[] = ".eh_frame";
	char name[sizeof wanted];
	Elf64_Ehdr header;
	Elf64_Shdr names;

	/* The file is the loader's if that was run as a command. */
	if (!read_at(fd, 0, &header, sizeof header) ||
	    header.e_entry + bias != getauxval(AT_ENTRY) ||
	    !read_at(fd, header.e_shoff + header.e_shstrndx * sizeof names, &names, sizeof names))
		return false;
	for (size_t i = 0; i < header.e_shnum; i++)
		if (read_at(fd, header.e_shoff + i * sizeof *section, section, sizeof *section) &&
		    section->sh_flags & SHF_ALLOC &&
		    read_at(fd, names.sh_offset + section->sh_name, name, sizeof name) &&
		    !memcmp(name, wanted, sizeof name))
			return true;
	return false;
}

struct cfi_section program_frames(uint64_t bias)
{
	static uint64_t address, size;

	if (!__atomic_load_n(&size, __ATOMIC_ACQUIRE)) {
		int saved = errno;
		long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
		Elf64_Shdr section;

		if (fd >= 0 && find_section(fd, bias, &section)) {
			__atomic_store_n(&address, section.sh_addr + bias, __ATOMIC_RELAXED);
			__atomic_store_n(&size, section.sh_size, __ATOMIC_RELEASE);
		}
		if (fd >= 0)
			syscall(SYS_close, fd);
		errno = saved;
	}

	struct cfi_section frames = {.size = __atomic_load_n(&size, __ATOMIC_ACQUIRE)};

	frames.address = __atomic_load_n(&address, __ATOMIC_RELAXED);
	frames.bytes = (const uint8_t *)frames.address;
	return frames;
}
