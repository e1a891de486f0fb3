#include "tools/native/file.h"

#include "dwarfgen/base/basics.h"
#include "runtimes/support/allocate.h"
#include "tools/support/command.h"
#include "tools/target/elf-facts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* A file, or why it cannot be read. */
struct opened {
	Elf *elf;
	time_t changed;
	const char *fault;
};

/* Opening a device or a pipe can block or act, and the path comes from a profile or a core. */
const char *native_file_map(const char *path, Elf **elf, time_t *changed)
{
	struct stat status;

	*elf = NULL;
	if (stat(path, &status) != 0)
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "it is not a regular file";

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return strerror(errno);
	elf_version(EV_CURRENT);
	*elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	*changed = status.st_mtime;
	if (elf_cntl(*elf, ELF_C_FDREAD) != 0) {
		elf_end(*elf);
		*elf = NULL;
	}
	close(fd);
	return *elf ? NULL : "it is not an ELF file";
}

static struct opened open_elf(const char *path)
{
	Elf *elf;
	time_t changed = 0;
	const char *fault = native_file_map(path, &elf, &changed);

	if (fault)
		return (struct opened){.fault = fault};
	if (elf_kind(elf) == ELF_K_ELF)
		return (struct opened){.elf = elf, .changed = changed};
	elf_end(elf);
	return (struct opened){.fault = "it is not an ELF file"};
}

/* Our own is the same as every process's since the system started. */
static struct opened open_vdso(void)
{
	Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct timespec uptime;

	if (!header || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
		return (struct opened){.fault = "this system has none"};

	/* libelf writes to an image in memory, so it gets a copy, which lasts as the vDSO does. */
	static char *copy;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	copy = copy ? copy : copy_text(header, size);

	Elf *elf = elf_memory(copy, size);

	return (struct opened){elf, time(NULL) - uptime.tv_sec - 1, elf ? NULL : elf_errmsg(-1)};
}

static struct build_id read_build_id(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE)
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (struct elf_note note = {0}; elf_next_note(data, ELF_NOTE_GNU, &note);)
			if (note.type == NT_GNU_BUILD_ID)
				return (struct build_id){note.contents.at,
							 reader_left(&note.contents)};
	}
	return (struct build_id){0};
}

static bool has_build_id(Elf *elf, struct build_id wanted)
{
	struct build_id own = read_build_id(elf);

	return own.size && own.size == wanted.size &&
	       memcmp(own.bytes, wanted.bytes, own.size) == 0;
}

/* *index starts at 0. */
static bool next_code_segment(Elf *elf, int *index, GElf_Phdr *segment)
{
	while (gelf_getphdr(elf, (*index)++, segment))
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			return true;
	return false;
}

static bool has_code_that_ends_at(Elf *elf, uint64_t offset)
{
	uint64_t page = min_u64(max_u64(offset & -offset, SMALLEST_PAGE), LARGEST_PAGE);
	GElf_Phdr segment;

	for (int i = 0; next_code_segment(elf, &i, &segment);)
		if (align_up(segment.p_offset + segment.p_filesz, page) == align_up(offset, page))
			return true;
	return false;
}

bool native_file_address(Elf *elf, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; next_code_segment(elf, &i, &segment);) {
		if (offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

bool native_file_offset(Elf *elf, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; next_code_segment(elf, &i, &segment);) {
		*offset = address - segment.p_vaddr + segment.p_offset;
		if (address - segment.p_vaddr < segment.p_filesz)
			return true;
	}
	return false;
}

/* Why the file is not the one that was profiled, or NULL. */
static const char *difference(const struct opened *file, const struct native_identity *identity)
{
	if (identity->build_id.size)
		return has_build_id(file->elf, identity->build_id)
			       ? NULL
			       : "its build id differs from the profile's";
	if (identity->time && file->changed > identity->time)
		return "it is newer than the profile";
	if (!has_code_that_ends_at(file->elf, identity->mapped_size))
		return "the size of its code differs from the profile's";
	return NULL;
}

Elf *native_file_open(const struct native_identity *identity)
{
	elf_version(EV_CURRENT);

	struct opened file =
		strcmp(identity->path, "[vdso]") == 0 ? open_vdso() : open_elf(identity->path);
	const char *fault = file.fault ? file.fault : difference(&file, identity);

	if (!fault)
		return file.elf;
	warning("no symbols from %s: %s", identity->path, fault);
	elf_end(file.elf);
	return NULL;
}

/* What identifies a debug file: the build id, or else the link's checksum. */
struct debug_link {
	struct build_id build_id;
	const char *name;
	uint32_t checksum;
};

static struct debug_link read_debug_link(Elf *elf)
{
	struct debug_link link = {.build_id = read_build_id(elf)};
	Elf_Data *data = elf_getdata(elf_section_named(elf, ".gnu_debuglink"), NULL);

	if (!data || !data->d_buf || data->d_size <= sizeof link.checksum)
		return link;

	size_t name_size = data->d_size - sizeof link.checksum;

	if (memchr(data->d_buf, 0, name_size)) {
		link.name = data->d_buf;
		link.checksum = load_u32(link.name + name_size);
	}
	return link;
}

static uint32_t crc32_of(Elf *elf)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(elf, &size);

	return (uint32_t)crc32_z(0, (const Bytef *)bytes, size);
}

/* Frees path. */
static Elf *try_debug_file(const struct debug_link *link, char *path)
{
	Elf *elf = open_elf(path).elf;

	free(path);
	if (elf && (link->build_id.size ? has_build_id(elf, link->build_id)
					: crc32_of(elf) == link->checksum))
		return elf;
	elf_end(elf);
	return NULL;
}

static char *build_id_path(const char *folder, struct build_id id)
{
	char *digits = allocate(id.size + 1, 2);

	for (size_t i = 0; i < id.size; i++)
		sprintf(digits + 2 * i, "%02x", id.bytes[i]);

	char *path = format_string("%s/.build-id/%.2s/%s.debug", folder, digits, digits + 2);

	free(digits);
	return path;
}

Elf *native_file_open_debug(Elf *elf, const char *path, const char *debug_folder)
{
	const char *roots[] = {debug_folder, "/usr/lib/debug"}, *slash = strrchr(path, '/');
	int folder_size = slash ? slash + 1 - path : 0;
	struct debug_link link = read_debug_link(elf);
	Elf *found = NULL;

	for (size_t i = !debug_folder; !found && i < COUNT_OF(roots) && link.build_id.size; i++)
		found = try_debug_file(&link, build_id_path(roots[i], link.build_id));

	/* Each is a root, and what lies between the file's own folder and the name. */
	const char *places[][2] = {{debug_folder, ""}, {"", ".debug/"}, {roots[1], ""}, {"", ""}};

	if (!found && link.name && debug_folder)
		found = try_debug_file(&link, format_string("%s/%s", debug_folder, link.name));
	for (size_t i = !debug_folder; !found && i < COUNT_OF(places) && link.name; i++)
		found = try_debug_file(&link, format_string("%s%.*s%s%s", places[i][0], folder_size,
							    path, places[i][1], link.name));
	return found;
}
