#include "tools/native/mapped-file.h"

#include "tools/native/file.h"

#include <inttypes.h>

static const char deleted_mark[] = " (deleted)";

struct elf_segments elf_segments_of(struct reader start)
{
	struct reader in = start;
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)reader_take(&in, sizeof *header);

	if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phoff % _Alignof(Elf64_Phdr))
		return (struct elf_segments){0};
	reader_take(&start, header->e_phoff);

	const void *items = reader_take(&start, header->e_phnum * sizeof(Elf64_Phdr));

	return start.failed ? (struct elf_segments){0}
			    : (struct elf_segments){items, header->e_phnum};
}

uint64_t elf_bias(struct elf_segments segments, uint64_t start)
{
	for (size_t i = 0; i < segments.count; i++)
		if (segments.items[i].p_type == PT_LOAD)
			return start - (segments.items[i].p_vaddr - segments.items[i].p_offset);
	return start;
}

static struct reader build_id_in(struct reader notes, uint64_t alignment)
{
	Elf64_Nhdr note;

	for (const uint8_t *at; (at = reader_take(&notes, sizeof note));) {
		memcpy(&note, at, sizeof note);

		const uint8_t *name = reader_take(
			&notes, align_up(sizeof note + note.n_namesz, alignment) - sizeof note);
		const uint8_t *id = reader_take(&notes, align_up(note.n_descsz, alignment));

		if (!notes.failed && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof ELF_NOTE_GNU &&
		    memcmp(name, ELF_NOTE_GNU, note.n_namesz) == 0)
			return reader_over(id, note.n_descsz);
	}
	return (struct reader){0};
}

static struct reader build_id_of(struct reader start)
{
	struct elf_segments segments = elf_segments_of(start);
	struct reader id = {0};

	for (size_t i = 0; !id.at && i < segments.count; i++) {
		const Elf64_Phdr *segment = &segments.items[i];
		struct reader in = start;

		if (segment->p_type == PT_NOTE && reader_take(&in, segment->p_offset))
			id = build_id_in(reader_part(&in, segment->p_filesz),
					 segment->p_align == 8 ? 8 : 4);
	}
	return id;
}

/* What the target itself knows of the file. */
struct evidence {
	const struct address_space *space;
	const struct mapping *first;
	struct reader first_page; /* Empty unless the target has it, and it opens an ELF file. */
	struct reader build_id;
};

static bool starts_with(struct reader all, struct reader start)
{
	return all.at && start.at && reader_left(&all) >= reader_left(&start) &&
	       memcmp(all.at, start.at, reader_left(&start)) == 0;
}

enum likeness { UNKNOWN, SAME, DIFFERENT };

/* The loader writes to the dynamic section, so a core has it. It holds the place and size of many
 * parts of the file, to the byte. Some of those addresses have had the bias added. */
static enum likeness compare_dynamic_section(const struct evidence *known, struct reader bytes)
{
	struct elf_segments segments = elf_segments_of(bytes);
	uint64_t bias = elf_bias(segments, known->first->start), own[2], loaded[2];

	for (size_t i = 0; i < segments.count && !known->first->file_offset; i++) {
		const Elf64_Phdr *segment = &segments.items[i];
		struct reader in = bytes;

		if (segment->p_type != PT_DYNAMIC || !reader_take(&in, segment->p_offset))
			continue;
		for (uint64_t at = bias + segment->p_vaddr; reader_left(&in); at += sizeof own) {
			own[0] = reader_u64(&in);
			own[1] = reader_u64(&in);
			if (!address_space_read(known->space, at, loaded, sizeof loaded))
				return UNKNOWN;
			if (own[0] != loaded[0] || (own[0] != DT_DEBUG && own[1] != loaded[1] &&
						    own[1] + bias != loaded[1]))
				return DIFFERENT;
			if (own[0] == DT_NULL)
				return SAME;
		}
	}
	return UNKNOWN;
}

static const char *difference(const struct evidence *known, struct reader bytes, time_t changed)
{
	const struct mapping *first = known->first;
	struct elf_segments segments = elf_segments_of(known->first_page);

	if (known->build_id.at) {
		struct reader id = build_id_of(bytes);

		if (reader_left(&id) != reader_left(&known->build_id) ||
		    !starts_with(id, known->build_id))
			return "it is another build";
		/* A separate debug file has the same id, and none of the code. */
		struct elf_segments own = elf_segments_of(bytes);

		return own.count == segments.count && memcmp(own.items, segments.items,
							     own.count * sizeof *own.items) == 0
			       ? NULL
			       : "its segments differ";
	}
	if (segments.count &&
	    !starts_with(bytes, (struct reader){known->first_page.at,
						(const uint8_t *)(segments.items + segments.count),
						false}))
		return "its headers differ";
	if (!known->space->is_core)
		return NULL;

	enum likeness likeness = compare_dynamic_section(known, bytes);

	if (likeness == DIFFERENT)
		return "it is another build";
	if (likeness == UNKNOWN && !segments.count && elf_segments_of(bytes).count &&
	    !known->space->source)
		return "the core has nothing to check it against";
	if (changed > known->space->written)
		return "it has changed since the core was written";
	return first->file_offset + (first->end - first->start) >
			       align_up(reader_left(&bytes), LARGEST_PAGE)
		       ? "it is too short"
		       : NULL;
}

/* Frees place, unless the file is taken. */
static void try_place(struct target_file *file, const struct evidence *known, char *place)
{
	Elf *elf = NULL;
	time_t changed = 0;
	size_t size = 0;

	if (file->elf) {
		free(place);
		return;
	}

	const char *fault = native_file_map(place, &elf, &changed);
	const char *bytes = elf_rawfile(elf, &size);

	if (!fault)
		fault = bytes ? difference(known, reader_over(bytes, size), changed)
			      : "it is empty";
	if (!fault) {
		*file = (struct target_file){elf, reader_over(bytes, size), place, NULL, NULL};
		return;
	}
	if (elf || !file->fault)
		file->fault = fault;
	elf_end(elf);
	free(place);
}

static void search(struct target_file *file, const struct evidence *known, const char *sysroot)
{
	const struct address_space *space = known->space;
	const struct mapping *first = known->first;
	size_t size = strlen(first->path), mark_size = strlen(deleted_mark);
	bool is_deleted =
		size > mark_size && strcmp(first->path + size - mark_size, deleted_mark) == 0;
	char *path = copy_text(first->path, is_deleted ? size - mark_size : size);
	const char *slash = strrchr(space->name, '/');
	bool has_id = known->build_id.at;

	if (sysroot)
		try_place(file, known, format_string("%s/%s", sysroot, path + (*path == '/')));
	if (has_id || (!is_deleted && !sysroot))
		try_place(file, known, address_space_path(space, path));
	if (space->task) {
		try_place(file, known,
			  format_string("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, space->task,
					first->start, first->end));
		if (known->first_page.at)
			try_place(file, known, format_string("/proc/%d/exe", space->task));
	}
	/* Nothing but a build id could tell whether these are right. */
	if (has_id && space->task)
		try_place(file, known, copy_string(path));
	if (has_id && sysroot)
		try_place(file, known, format_string("%s/%s", sysroot, basename(path)));
	if (has_id && space->is_core)
		try_place(file, known,
			  format_string("%.*s%s", slash ? (int)(slash + 1 - space->name) : 0,
					space->name, basename(path)));
	if (!file->elf && !file->fault)
		file->fault = "it was deleted";
	free(path);
}

void target_file_open(struct target_file *file, const struct address_space *space,
		      const struct mapping *first, const char *sysroot)
{
	uint64_t page[SMALLEST_PAGE / sizeof(uint64_t)];
	struct evidence known = {space, first, {0}, {0}};

	*file = (struct target_file){0};
	if (!first->file_offset && address_space_read(space, first->start, page, sizeof page) &&
	    elf_segments_of(reader_over(page, sizeof page)).count) {
		known.first_page = reader_over(page, sizeof page);
		known.build_id = build_id_of(known.first_page);
	}
	search(file, &known, sysroot);
}

void target_file_close(struct target_file *file)
{
	elf_end(file->elf);
	free(file->place);
	free(file->image);
}
