#include "jitreg/objects/foreign-code.h"

#include "dwarfgen/base/hash.h"
#include "dwarfgen/object/frames.h"
#include "jitreg/base/safe-read.h"
#include "jitreg/base/sandbox.h"
#include "jitreg/base/signal-mask.h"
#include "jitreg/objects/foreign-list.h"

#include <errno.h>
#include <sys/mman.h>

enum { HINT_COUNT = 4096, HINT_SPAN = 16, MISS_COUNT = 256 };

/* A search costs several system calls for each entry, so its result is remembered. */
static struct {
	uint64_t hints[HINT_COUNT];  /* By place of code: the entry that had it last time. */
	uint64_t misses[MISS_COUNT]; /* Hashes of a place with no code, and of the lists' state. */
	uint64_t first_skipped[MOST_DESCRIPTORS];
} searches;

void foreign_code_skip_from(unsigned descriptor, uint64_t entry)
{
	__atomic_store_n(&searches.first_skipped[descriptor], entry, __ATOMIC_RELAXED);
}

/* What an entry's sections of code say about an address. */
struct survey {
	bool has_address, has_page;
	uint64_t hash; /* Of their places. */
};

static void survey_section(struct survey *survey, const Elf64_Shdr *section, uint64_t address)
{
	uint64_t start = section->sh_addr, last = start + section->sh_size - 1;

	if (!section_is_placed_code(section))
		return;
	survey->has_address |= start <= address && address <= last;
	survey->has_page |= page_of(start) <= address && page_of(address) <= last;
	survey->hash = hash_word(hash_word(survey->hash, start), last);
}

OUT_OF_LINE static struct survey survey_entry(const struct foreign_entry *entry, uint64_t address)
{
	struct survey survey = {0};
	Elf64_Shdr sections[8];
	Elf64_Ehdr header;

	if (entry->image_size > LIMIT_OBJECT_SIZE ||
	    !foreign_read(entry->image, &header, sizeof header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return survey;
	for (size_t first = 0; first < header.e_shnum; first += COUNT_OF(sections)) {
		size_t count = min_u64(header.e_shnum - first, COUNT_OF(sections));

		if (!foreign_read(entry->image + header.e_shoff + first * sizeof *sections,
				  sections, count * sizeof *sections))
			break;
		for (size_t i = 0; i < count; i++)
			survey_section(&survey, &sections[i], address);
	}
	return survey;
}

static bool copy_range(struct foreign_code *code, uint64_t image, uint64_t offset, uint64_t size)
{
	if (offset > code->copy_size || size > code->copy_size - offset ||
	    !foreign_read(image + offset, (uint8_t *)code->copy + offset, size))
		return false;
	code->copy_hash = hash_bytes(code->copy_hash, (uint8_t *)code->copy + offset, size);
	return true;
}

static bool copy_section(struct foreign_code *code, uint64_t image, const struct elf_object *elf,
			 size_t index)
{
	Elf64_Shdr section = elf_object_section(elf, index);

	return section.sh_type == SHT_NOBITS ||
	       copy_range(code, image, section.sh_offset, section.sh_size);
}

/* The rest of the copy is never touched, and so costs nothing. */
static bool copy_symbols_and_rules(struct foreign_code *code, uint64_t image,
				   struct elf_object *elf)
{
	enum { MOST_TABLES = 8 };
	const Elf64_Ehdr *header = code->copy;
	int tables = 0;

	code->copy_hash = 0;
	if (!copy_range(code, image, 0, sizeof *header) ||
	    !copy_range(code, image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
	    elf_object_init(elf, code->copy, code->copy_size) ||
	    !copy_section(code, image, elf, elf->name_table))
		return false;

	size_t frames = object_frames_index(elf);

	for (size_t i = 1; i < elf->section_count && tables < MOST_TABLES; i++) {
		Elf64_Shdr section = elf_object_section(elf, i);
		bool is_needed = i == frames || section.sh_type == SHT_SYMTAB ||
				 (section.sh_type == SHT_STRTAB && i != elf->name_table) ||
				 (section.sh_type == SHT_RELA && section.sh_info == frames);

		if (is_needed && !copy_section(code, image, elf, i))
			return false;
		tables += is_needed;
	}
	return true;
}

static bool find_function_symbol(struct foreign_code *code, const struct elf_object *elf,
				 uint64_t address)
{
	struct object_symbols symbols = object_symbols_of(elf);

	for (size_t i = symbols.count; i--;) {
		Elf64_Sym symbol = object_symbol(&symbols, i);

		code->start = symbol.st_value;
		code->size = symbol.st_size;
		if (address - code->start < code->size &&
		    (code->name = object_function_name(&symbols, &symbol)))
			return true;
	}
	return false;
}

OUT_OF_LINE static bool read_from_copy(struct foreign_code *code, const struct foreign_entry *entry,
				       uint64_t address)
{
	struct elf_object elf;

	if (!copy_symbols_and_rules(code, entry->image, &elf) || !foreign_entry_is_listed(entry))
		return false;

	/* The entry may have been reused meanwhile, and the copy be of two objects. */
	uint64_t first_hash = code->copy_hash;

	if (!copy_symbols_and_rules(code, entry->image, &elf) || code->copy_hash != first_hash ||
	    !find_function_symbol(code, &elf, address))
		return false;
	code->frames = object_frames_prepare(&elf).section;
	return true;
}

static bool open_entry(struct foreign_code *code, const struct foreign_entry *entry,
		       uint64_t address)
{
	code->signal_mask = block_signals();
	code->copy_size = entry->image_size;
	code->copy = mmap(NULL, code->copy_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (code->copy != MAP_FAILED && read_from_copy(code, entry, address))
		return true;
	foreign_code_close(code);
	return false;
}

/* JITs add at the front, so this changes with each new object. 0 if the lists are empty. */
OUT_OF_LINE static uint64_t state_of_lists(void)
{
	struct foreign_entry entry;
	uint64_t hash = 0;

	for (unsigned i = 0; i < MOST_DESCRIPTORS; i++) {
		struct foreign_cursor cursor = foreign_cursor_of(i);
		uint64_t skipped = __atomic_load_n(&searches.first_skipped[i], __ATOMIC_RELAXED);

		if (foreign_cursor_next(&cursor, &entry))
			hash = hash_bytes(hash ^ skipped ^ survey_entry(&entry, 0).hash, &entry,
					  sizeof entry) |
			       1;
	}
	return hash;
}

/* Of a page's miss, or of an address's. */
static uint64_t miss_key(uint64_t state, uint64_t address, bool is_for_page)
{
	return hash_word(hash_word(state, is_for_page), is_for_page ? page_of(address) : address);
}

static bool is_known_miss(uint64_t key)
{
	return __atomic_load_n(&searches.misses[key % MISS_COUNT], __ATOMIC_RELAXED) == key;
}

static bool search_lists(struct foreign_code *code, uint64_t address, uint64_t state,
			 uint64_t *hint)
{
	struct foreign_entry entry;
	bool has_page = false, has_address = false;

	for (unsigned i = 0; i < MOST_DESCRIPTORS; i++) {
		uint64_t skipped = __atomic_load_n(&searches.first_skipped[i], __ATOMIC_RELAXED);

		for (struct foreign_cursor cursor = foreign_cursor_of(i);
		     foreign_cursor_next(&cursor, &entry);) {
			struct survey survey = survey_entry(&entry, address);

			has_page |= survey.has_page;
			has_address |= survey.has_address;
			if (survey.has_address && open_entry(code, &entry, address)) {
				__atomic_store_n(hint, entry.address, __ATOMIC_RELAXED);
				return true;
			}
			if (entry.address == skipped)
				break;
		}
	}

	uint64_t key = miss_key(state, address, !has_page);

	/* An entry that could not be opened may do better next time. */
	if (!has_address)
		__atomic_store_n(&searches.misses[key % MISS_COUNT], key, __ATOMIC_RELAXED);
	return false;
}

static bool find_code(struct foreign_code *code, uint64_t address)
{
	uint64_t *hint = &searches.hints[hash_word(0, address / HINT_SPAN) % HINT_COUNT];
	struct foreign_entry entry;

	if (foreign_entry_at(__atomic_load_n(hint, __ATOMIC_RELAXED), &entry) &&
	    survey_entry(&entry, address).has_address && open_entry(code, &entry, address))
		return true;
	descriptors_search();

	uint64_t state = state_of_lists();

	return state && !is_known_miss(miss_key(state, address, true)) &&
	       !is_known_miss(miss_key(state, address, false)) &&
	       search_lists(code, address, state, hint);
}

bool foreign_code_open(struct foreign_code *code, uint64_t address)
{
	int saved = errno;
	bool is_found = !is_sandboxed() && find_code(code, address);

	errno = saved;
	return is_found;
}

void foreign_code_close(struct foreign_code *code)
{
	if (code->copy != MAP_FAILED)
		munmap(code->copy, code->copy_size);
	restore_signals(code->signal_mask);
}
