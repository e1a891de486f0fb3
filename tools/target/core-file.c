/* Makes an address space of a core: its segments, and the names that its notes give them. */
#include "tools/target/address-space.h"

#include "runtimes/support/parse.h"
#include "tools/support/command.h"
#include "tools/target/elf-facts.h"

#include <sys/procfs.h>
#include <sys/stat.h>

static int compare_mappings(const void *a, const void *b)
{
	return COMPARE(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

/* A count, a page size, three numbers for each mapping, and then their paths. */
static void read_file_note(struct address_space *space, struct reader in)
{
	enum { ENTRY_SIZE = 3 * sizeof(uint64_t) };
	uint64_t count = min_u64(reader_u64(&in), UINT32_MAX);
	uint64_t page_size = reader_u64(&in);
	struct reader entries = reader_part(&in, count * ENTRY_SIZE);
	ARRAY(struct mapping) left_out = {0};

	while (reader_left(&entries) && reader_left(&in)) {
		/* gdb gives no segment to a file's unchanged pages, which are mostly code. */
		struct mapping file = {.start = reader_u64(&entries), .executable = true};
		struct mapping *segment =
			(struct mapping *)address_space_mapping(space, file.start);
		const char *path = take_string(&in);

		file.end = reader_u64(&entries);
		file.file_offset = reader_u64(&entries) * page_size;
		if (!path || file.end <= file.start || (segment && segment->path))
			continue;
		file.path = copy_string(path);
		if (segment) {
			segment->path = file.path;
			segment->file_offset = file.file_offset;
		} else {
			ARRAY_PUSH(&left_out, file);
		}
	}
	for (size_t i = 0; i < left_out.count; i++)
		ARRAY_PUSH(&space->mappings, left_out.items[i]);
	ARRAY_SORT(&space->mappings, compare_mappings);
	free(left_out.items);
}

static void read_process_note(struct address_space *space, struct reader in)
{
	const uint8_t *facts = reader_take(&in, sizeof(prpsinfo_t));

	if (!facts)
		return;
	space->pid = (pid_t)load_u32(facts + offsetof(prpsinfo_t, pr_pid));
	space->uid = load_u32(facts + offsetof(prpsinfo_t, pr_uid));
}

static void read_notes(struct address_space *space, Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz,
					      ELF_T_NHDR);

	for (struct elf_note note = {0}; elf_next_note(data, "CORE", &note);) {
		if (note.type == NT_FILE)
			read_file_note(space, note.contents);
		if (note.type == NT_PRPSINFO)
			read_process_note(space, note.contents);
	}
}

static void add_segment(struct address_space *space, const GElf_Phdr *segment)
{
	uint64_t present = space->size - min_u64(segment->p_offset, space->size);
	struct mapping mapping = {
		.start = segment->p_vaddr,
		.end = segment->p_vaddr + segment->p_memsz,
		.writable = segment->p_flags & PF_W,
		.executable = segment->p_flags & PF_X,
		.stored_at = segment->p_offset,
		.stored_size = min_u64(min_u64(segment->p_filesz, segment->p_memsz), present),
	};

	space->is_cut |= segment->p_filesz > present;
	if (segment->p_type == PT_LOAD && mapping.start < mapping.end)
		ARRAY_PUSH(&space->mappings, mapping);
}

/* Returns what is wrong with the core, or NULL. */
static const char *read_segments(struct address_space *space, Elf *elf)
{
	GElf_Ehdr header;
	GElf_Phdr segment;
	GElf_Phdr notes = {0};
	size_t count;

	if (!elf || !gelf_getehdr(elf, &header))
		return "is cut short or damaged in its header";
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return "is not the core of a 64-bit little-endian process";
	if (elf_getphdrnum(elf, &count) != 0 || !count || !gelf_getphdr(elf, 0, &segment))
		return "is cut short or damaged in its table of segments";
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
		add_segment(space, &segment);
		if (segment.p_type == PT_NOTE && !notes.p_filesz)
			notes = segment;
	}
	ARRAY_SORT(&space->mappings, compare_mappings);
	read_notes(space, elf, &notes);
	return NULL;
}

bool address_space_init_core(struct address_space *space, const char *path, int fd)
{
	struct stat status = {0};

	fstat(fd, &status);
	*space = (struct address_space){.name = copy_string(path),
					.uid = (uid_t)-1,
					.fd = fd,
					.is_core = true,
					.size = status.st_size};
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const char *reason = read_segments(space, elf);

	elf_end(elf);
	return !reason || !failure("%s %s", path, reason);
}
