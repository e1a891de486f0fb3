/* A skip list: one store links or unlinks a section at each level, so readers need no lock. */
#include "jitreg/outputs/exceptions/sections.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/base/hash.h"
#include "dwarfgen/cfi/detours.h"
#include "dwarfgen/cfi/write.h"
#include "jitreg/base/pin.h"

/* Each level has a quarter of the sections of the one below. */
enum { LEVELS = 14 };

/* Nothing tells when an unwinder has done with the rules of one frame, which takes it under a
 * microsecond. So replaced rules that it has seen stay until this many more have followed them. */
enum { KEPT_SECTIONS = 1 << 15 };

static struct {
	struct section *first[LEVELS];
	uint64_t made;
	struct retired *oldest_kept, *newest_kept;
	size_t kept_count;
} sections;

/* The last section that starts at the address or below. links, if given, gets the link behind the
 * last such section at each level. */
static struct section *search(uint64_t address, struct section ***links)
{
	struct section **level_links = sections.first;
	struct section *last = NULL;

	for (int level = LEVELS; level--;) {
		for (struct section *next;
		     (next = __atomic_load_n(&level_links[level], __ATOMIC_ACQUIRE)) &&
		     next->start <= address;
		     level_links = next->next)
			last = next;
		if (links)
			links[level] = &level_links[level];
	}
	return last;
}

const struct section *sections_hand_out(uint64_t address)
{
	struct pin pin;

	pin_begin(&pin);
	reader_enter_with(&pin);

	struct section *section = search(address, NULL);

	if (section && address >= section->end)
		section = NULL;
	if (section && !__atomic_load_n(&section->was_handed_out, __ATOMIC_RELAXED))
		__atomic_store_n(&section->was_handed_out, true, __ATOMIC_RELAXED);
	pin_end(&pin);
	return section;
}

struct section *sections_after(uint64_t address)
{
	struct section *below = search(address, NULL);

	return !below ? sections.first[0] : below->end > address ? below : section_next(below);
}

static void write_header(uint8_t *header, const uint8_t *frames)
{
	enum { HEADER_VERSION = 1 };
	const uint8_t encodings[] = {HEADER_VERSION, DW_EH_PE_absptr, DW_EH_PE_omit, DW_EH_PE_omit};

	store_u64(mempcpy(header, encodings, sizeof encodings), (uintptr_t)frames);
}

struct section *section_create(const struct function *function, size_t extra)
{
	uint64_t dice = hash_word(0, ++sections.made) | UINT64_C(1) << 2 * (LEVELS - 1);
	uint8_t height = (uint8_t)(1 + __builtin_ctzl(dice) / 2);
	uint32_t records_size = function_part_size(function, PART_FRAMES);
	uint32_t size = CFI_COMMON_CIE_SIZE + records_size + sizeof(uint32_t);
	size_t head_size = sizeof(struct section) + height * sizeof(struct section *) + extra;
	struct section *section = malloc(head_size + SECTION_HEADER_SIZE + size);

	if (!section)
		return NULL;

	uint8_t *frames = (uint8_t *)section + head_size + SECTION_HEADER_SIZE;

	*section = (struct section){.start = function->start,
				    .end = function_end(function),
				    .frames = frames,
				    .size = size,
				    .height = height};
	write_header(frames - SECTION_HEADER_SIZE, frames);
	memcpy(frames, function->table->parts[PART_FRAMES], CFI_COMMON_CIE_SIZE);
	memcpy(frames + CFI_COMMON_CIE_SIZE, function_part(function, PART_FRAMES), records_size);
	store_u32(frames + CFI_COMMON_CIE_SIZE + records_size, 0);
	cfi_relocate(frames, CFI_COMMON_CIE_SIZE, records_size, 0);
	detours_close_all(frames, size); /* No exception is caught by an interpreted call. */
	return section;
}

void *section_extra(struct section *section)
{
	return section->next + section->height;
}

/* Behind any with the same start, so that a search finds the new one from now on. */
void sections_insert(struct section *section)
{
	struct section **links[LEVELS];

	search(section->start, links);
	for (int level = 0; level < section->height; level++)
		section->next[level] = *links[level];
	for (int level = 0; level < section->height; level++)
		__atomic_store_n(links[level], section, __ATOMIC_RELEASE);
}

static void keep_for_a_while(struct retired *retired)
{
	retired->next = NULL;
	if (sections.kept_count++)
		sections.newest_kept->next = retired;
	else
		sections.oldest_kept = retired;
	sections.newest_kept = retired;
	if (sections.kept_count <= KEPT_SECTIONS)
		return;

	struct retired *oldest = sections.oldest_kept;

	sections.oldest_kept = oldest->next;
	sections.kept_count--;
	free(oldest);
}

static void release(struct retired *retired)
{
	const struct section *section = (const struct section *)retired;

	if (section->is_replaced && (section->was_handed_out || section->is_registered))
		keep_for_a_while(retired);
	else
		free(retired);
}

void sections_remove(struct section *section, bool is_replaced)
{
	struct section **links[LEVELS];

	search(section->start - 1, links);
	for (int level = section->height; level--;)
		__atomic_store_n(links[level], section->next[level], __ATOMIC_RELEASE);
	section->is_replaced = is_replaced;
	retire(&section->retired, release);
}
