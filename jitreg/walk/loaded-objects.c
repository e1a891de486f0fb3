#include "jitreg/walk/loaded-objects.h"

#include "dwarfgen/base/hash.h"
#include "jitreg/base/safe-read.h"
#include "jitreg/walk/program-file.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

/* None unless a library's first page is at the address, with the program headers in it. */
static struct segments segments_at(uint64_t address)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)address;

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > SMALLEST_PAGE)
		return (struct segments){0};

	const Elf64_Phdr *first = (const Elf64_Phdr *)(address + header->e_phoff);

	return (struct segments){first, first + header->e_phnum};
}

#ifdef DLFO_EH_SEGMENT_TYPE

bool library_locate(uint64_t address, struct library *library)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found))
		return false;
	*library = (struct library){
		.start = (uintptr_t)found.dlfo_map_start,
		.end = (uintptr_t)found.dlfo_map_end,
		.bias = found.dlfo_link_map->l_addr,
		.path = found.dlfo_link_map->l_name,
		.eh_frame_hdr = found.dlfo_eh_frame,
		.is_program = !found.dlfo_link_map->l_name[0],
	};
	return true;
}

#else

static bool covers(struct segments segments, uint64_t address, struct library *library)
{
	const Elf64_Phdr *table = find_segment(segments, PT_GNU_EH_FRAME);

	library->eh_frame_hdr = table ? (const uint8_t *)(library->bias + table->p_vaddr) : NULL;
	library->start = UINT64_MAX;
	library->end = 0;
	for (const Elf64_Phdr *at = segments.at; at < segments.end; at++) {
		if (at->p_type != PT_LOAD)
			continue;
		library->start = min_u64(library->start, library->bias + at->p_vaddr);
		library->end = max_u64(library->end, library->bias + at->p_vaddr + at->p_memsz);
	}
	return address >= library->start && address < library->end;
}

/* In musl and before glibc 2.35, only the list that is kept for debuggers needs no lock. */
bool library_locate(uint64_t address, struct library *library)
{
	*library = (struct library){.bias = program_bias(), .is_program = true};
	if (covers(program_segments(), address, library))
		return true;

	struct link_map link = {.l_next = (void *)first_loaded_library()};
	struct link_map nearest = {0};
	char magic[SELFMAG];

	/* A link that another thread has just freed may lead anywhere. */
	while (link.l_next && memory_copy((uintptr_t)link.l_next, &link, sizeof link))
		if (link.l_addr <= address && link.l_addr > nearest.l_addr)
			nearest = link;
	if (!memory_copy(nearest.l_addr, magic, SELFMAG) || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return false;
	*library = (struct library){.bias = nearest.l_addr, .path = nearest.l_name};
	return covers(segments_at(library->bias), address, library);
}

#endif

/* The kernel leaves that room free, as in aarch64's ld.so, and a JIT's next mapping may go there.
 */
static bool is_between_segments(const struct library *library, uint64_t address)
{
	struct segments segments = library_segments(library);

	for (const Elf64_Phdr *at = segments.at; at < segments.end; at++)
		if (at->p_type == PT_LOAD && address - library->bias - at->p_vaddr < at->p_memsz)
			return false;
	return segments.at;
}

bool library_find(uint64_t address, struct library *library)
{
	if (!library_locate(address, library) || is_between_segments(library, address))
		return false;
	if (library->is_program)
		library->path = program_path();
	return true;
}

bool library_index(const struct library *library, struct frame_index *index,
		   struct cfi_section *frames)
{
	/* The loader knows neither section's size, and what it has loaded is trusted. */
	const size_t unbounded = UINT32_MAX;
	struct cfi_section header = {library->eh_frame_hdr, unbounded,
				     (uintptr_t)library->eh_frame_hdr};

	if (!library->eh_frame_hdr) {
		*index = (struct frame_index){0};
		*frames = library->is_program ? program_frames(library->bias)
					      : (struct cfi_section){0};
		return true;
	}
	if (!frame_index_init(index, &header))
		return false;
	*frames = (struct cfi_section){(const uint8_t *)index->frames_address, unbounded,
				       index->frames_address};
	return true;
}

bool library_find_fde(const struct library *library, uint64_t address, struct cfi_fde *fde)
{
	struct frame_index index;
	struct cfi_section frames;

	return library_index(library, &index, &frames) &&
	       frame_index_find(&index, &frames, address, fde);
}

static bool includes(const struct library *library, uintptr_t address)
{
	return address >= library->start && address < library->end;
}

bool library_is_permanent(const struct library *library)
{
	return library->is_program || includes(library, (uintptr_t)library_find) ||
	       includes(library, (uintptr_t)getauxval);
}

struct segments library_segments(const struct library *library)
{
	return library->is_program ? program_segments() : segments_at(library->start);
}

static struct reader find_build_id(struct reader notes, uint64_t alignment)
{
	for (const Elf64_Nhdr *note; (note = (const void *)reader_take(&notes, sizeof *note));) {
		const uint8_t *name = reader_take(
			&notes, align_up(sizeof *note + note->n_namesz, alignment) - sizeof *note);
		const uint8_t *id = reader_take(&notes, align_up(note->n_descsz, alignment));

		if (!notes.failed && note->n_type == NT_GNU_BUILD_ID &&
		    note->n_namesz == sizeof "GNU" && memcmp(name, "GNU", sizeof "GNU") == 0)
			return reader_over(id, note->n_descsz);
	}
	return (struct reader){0};
}

struct reader library_build_id(const struct library *library)
{
	struct reader id = {0};

	for (struct segments segments = library_segments(library);
	     !id.at && segments.at < segments.end; segments.at++)
		if (segments.at->p_type == PT_NOTE)
			id = find_build_id(
				reader_over((const void *)(library->bias + segments.at->p_vaddr),
					    segments.at->p_memsz),
				segments.at->p_align == 8 ? 8 : 4);
	return id;
}

uint64_t library_identity(const struct library *library)
{
	struct reader id = library_build_id(library);

	return id.at ? hash_bytes(library->bias, id.at, reader_left(&id)) : 0;
}
