/* Makes an address space of a core: its segments, and the files and threads in its notes. */
#include "tools/target/address-space.h"

#include "runtimes/support/parse.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"
#include "tools/target/compressed-core.h"
#include "tools/target/elf-facts.h"
#include "tools/target/procfs.h"

#include <errno.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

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
	ARRAY_SORT_BY(&space->mappings, start);
	free(left_out.items);
}

/* Both architectures lay out prpsinfo_t, and prstatus_t up to its registers, as the host does. */
static void read_process_note(struct address_space *space, struct reader in)
{
	const uint8_t *facts = reader_take(&in, sizeof(prpsinfo_t));

	if (!facts || space->program)
		return;
	if (load_u64(facts + offsetof(prpsinfo_t, pr_flag)) & PROC_FORKED_WITHOUT_EXEC)
		space->forked_from = (pid_t)load_u32(facts + offsetof(prpsinfo_t, pr_ppid));
	space->own_pid = space->pid = (pid_t)load_u32(facts + offsetof(prpsinfo_t, pr_pid));
	space->uid = load_u32(facts + offsetof(prpsinfo_t, pr_uid));
	space->program =
		copy_text(facts + offsetof(prpsinfo_t, pr_fname), sizeof(prpsinfo_t){0}.pr_fname);
}

static void read_thread_note(struct address_space *space, struct reader in)
{
	const uint8_t *status = reader_take(&in, offsetof(prstatus_t, pr_reg));
	const struct architecture *target = space->architecture;
	size_t size = target ? target->thread_layout.word_count * sizeof(uint64_t) : 0;
	const uint8_t *words = reader_take(&in, size);
	struct target_thread thread = {.has_registers = true};

	if (!target || in.failed)
		return;
	thread.id = thread.own_id = (pid_t)load_u32(status + offsetof(prstatus_t, pr_pid));
	/* Every thread's note has the signal, and the thread that got it comes first. */
	if (!space->threads.list.count)
		thread.signal = status[offsetof(prstatus_t, pr_cursig)];
	memcpy(thread.words, words, size);
	if (target->thread_pointer_word)
		thread.thread_pointer = thread.words[target->thread_pointer_word];
	ARRAY_PUSH(&space->threads.list, thread);
}

static void read_auxiliary_vector(struct address_space *space, struct reader in)
{
	while (reader_left(&in)) {
		uint64_t type = reader_u64(&in), value = reader_u64(&in);

		if (type == AT_SYSINFO_EHDR)
			space->vdso = value;
	}
}

static void read_notes(struct address_space *space, Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz,
					      ELF_T_NHDR);

	for (struct elf_note note = {0}; elf_next_note(data, NULL, &note);) {
		size_t thread_count = space->threads.list.count;

		if (note.type == NT_FILE)
			read_file_note(space, note.contents);
		else if (note.type == NT_PRPSINFO)
			read_process_note(space, note.contents);
		else if (note.type == NT_PRSTATUS)
			read_thread_note(space, note.contents);
		else if (note.type == NT_AUXV)
			read_auxiliary_vector(space, note.contents);
		else if (note.type == NT_ARM_TLS && thread_count)
			space->threads.list.items[thread_count - 1].thread_pointer =
				reader_u64(&note.contents);
		else if (note.type == NT_ARM_PAC_MASK && reader_take(&note.contents, 8))
			space->signature_bits = reader_u64(&note.contents);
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
		.is_cut = segment->p_filesz > present,
		.stored_at = segment->p_offset,
		.stored_size = min_u64(min_u64(segment->p_filesz, segment->p_memsz), present),
	};

	space->is_cut |= mapping.is_cut;
	if (segment->p_type == PT_LOAD && mapping.start < mapping.end)
		ARRAY_PUSH(&space->mappings, mapping);
}

/* gcore on the host writes the host's ids, but glibc keeps each thread's own in its descriptor. */
static void find_own_ids(struct address_space *space)
{
	enum { SELF_OFFSET = 16, ID_OFFSET = 0x2d0, HIGHEST_ID = 1 << 22 };
	bool has_glibc = false;

	for (size_t i = 0; i < space->mappings.count && !has_glibc; i++)
		has_glibc = strstr(space->mappings.items[i].path ?: "", "/libc.so.6");
	if (!has_glibc || !space->architecture || space->architecture->elf_machine != EM_X86_64)
		return;
	for (size_t i = 0; i < space->threads.list.count; i++) {
		struct target_thread *thread = &space->threads.list.items[i];
		uint64_t descriptor = thread->thread_pointer, self;
		pid_t id;

		if (address_space_read(space, descriptor + SELF_OFFSET, &self, sizeof self) &&
		    self == descriptor &&
		    address_space_read(space, descriptor + ID_OFFSET, &id, sizeof id) && id > 0 &&
		    id <= HIGHEST_ID)
			thread->own_id = id;
		if (thread->id == space->pid)
			space->own_pid = thread->own_id;
	}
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
	if (header.e_type != ET_CORE)
		return "is an ELF file, but not a core";
	space->architecture = architecture_of(header.e_machine);
	space->signature_bits = usual_signature_bits(space->architecture);
	if (elf_getphdrnum(elf, &count) != 0 || !count || !gelf_getphdr(elf, 0, &segment))
		return "is cut short or damaged in its table of segments";
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
		add_segment(space, &segment);
		if (segment.p_type == PT_NOTE && !notes.p_filesz)
			notes = segment;
	}
	ARRAY_SORT_BY(&space->mappings, start);
	read_notes(space, elf, &notes);
	find_own_ids(space);
	return NULL;
}

int address_space_open_core(struct address_space *space, const char *path, int fd,
			    struct problem *problem)
{
	struct stat status = {0};

	fstat(fd, &status);
	*space = (struct address_space){.name = copy_string(path),
					.uid = (uid_t)-1,
					.fd = fd,
					.is_core = true,
					.written = status.st_mtime};
	if (file_kind(fd) == FILE_ZSTD) {
		space->fd = unpack_core(fd, problem);
		close(fd);
		if (space->fd < 0)
			return space->fd;
		fstat(space->fd, &status);
	}
	space->size = status.st_size;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(space->fd, ELF_C_READ, NULL);
	const char *reason = read_segments(space, elf);

	elf_end(elf);
	return reason ? refuse(problem, EINVAL, "%s", reason) : 0;
}

bool address_space_init_core(struct address_space *space, const char *path, int fd)
{
	struct problem problem;

	if (address_space_open_core(space, path, fd, &problem) == 0)
		return true;
	failure("%s %s", path, problem.text);
	return false;
}
