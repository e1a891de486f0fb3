#include "jitreg/walk/program-file.h"

#include "jitreg/base/sandbox.h"
#include "jitreg/base/segments.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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

	if (!__atomic_load_n(&size, __ATOMIC_ACQUIRE) && !is_sandboxed()) {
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

/* The kernel's AT_EXECFN names the script after a "#!", and /proc names the loader if that was run
 * as a command. The loader then leaves AT_BASE at 0, and sets AT_EXECFN to the program. */
static bool is_named_by_proc(void)
{
	return !find_segment(program_segments(), PT_INTERP) || getauxval(AT_BASE);
}

const char *program_path(void)
{
	static char buffer[PATH_MAX];
	static const char *path;
	const char *known = __atomic_load_n(&path, __ATOMIC_ACQUIRE);

	if (LIKELY(known))
		return known;

	int saved = errno;

	/* Threads that meet here all write the same bytes. */
	bool has_link =
		!is_sandboxed() && is_named_by_proc() &&
		syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer, sizeof buffer - 1) > 0;

	known = has_link ? buffer : (const char *)getauxval(AT_EXECFN);
	__atomic_store_n(&path, known, __ATOMIC_RELEASE);
	errno = saved;
	return known;
}
