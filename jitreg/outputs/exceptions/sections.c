#include "jitreg/outputs/exceptions/sections.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/cfi/detours.h"
#include "dwarfgen/cfi/write.h"
#include "jitreg/base/pin.h"

/* Nothing tells when an unwinder has done with the rules of one frame, which takes it under a
 * microsecond. So replaced rules that it has seen stay until this many more have followed them. */
enum { KEPT_SECTIONS = 1 << 15 };

static struct {
	struct range_list list;
	struct section *oldest_kept, *newest_kept;
	size_t kept_count;
} sections;

const struct section *sections_hand_out(uint64_t address)
{
	struct pin pin;

	pin_begin(&pin);
	reader_enter_with(&pin);

	struct section *section = (struct section *)range_list_find(&sections.list, address);

	if (section && !__atomic_load_n(&section->was_handed_out, __ATOMIC_RELAXED))
		__atomic_store_n(&section->was_handed_out, true, __ATOMIC_RELAXED);
	pin_end(&pin);
	return section;
}

struct section *sections_after(uint64_t address)
{
	return (struct section *)range_list_after(&sections.list, address);
}

static void write_header(uint8_t *header, const uint8_t *frames)
{
	enum { HEADER_VERSION = 1 };
	const uint8_t encodings[] = {HEADER_VERSION, DW_EH_PE_absptr, DW_EH_PE_omit, DW_EH_PE_omit};

	store_u64(mempcpy(header, encodings, sizeof encodings), (uintptr_t)frames);
}

struct section *section_create(const struct function *function, size_t extra)
{
	uint8_t height = (uint8_t)range_list_draw_height(&sections.list);
	uint32_t records_size = function_part_size(function, PART_FRAMES);
	uint32_t size = CFI_COMMON_CIE_SIZE + records_size + sizeof(uint32_t);
	size_t head_size = sizeof(struct section) + height * sizeof(void *) + extra;
	struct section *section = malloc(head_size + SECTION_HEADER_SIZE + size);

	if (!section)
		return NULL;

	uint8_t *frames = (uint8_t *)section + head_size + SECTION_HEADER_SIZE;

	*section =
		(struct section){.range = {function->start, function_end(function), section->links},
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
	return section->links + section->height;
}

void sections_insert(struct section *section)
{
	range_list_insert(&sections.list, &section->range, section->height);
}

static void keep_for_a_while(struct section *section)
{
	section->next_kept = NULL;
	if (sections.kept_count++)
		sections.newest_kept->next_kept = section;
	else
		sections.oldest_kept = section;
	sections.newest_kept = section;
	if (sections.kept_count <= KEPT_SECTIONS)
		return;

	struct section *oldest = sections.oldest_kept;

	sections.oldest_kept = oldest->next_kept;
	sections.kept_count--;
	free(oldest);
}

static void release(struct retired *retired)
{
	struct section *section =
		(struct section *)((char *)retired - offsetof(struct section, retired));

	if (section->is_replaced && (section->was_handed_out || section->is_registered))
		keep_for_a_while(section);
	else
		free(section);
}

void sections_remove(struct section *section, bool is_replaced)
{
	range_list_remove(&sections.list, &section->range);
	section->is_replaced = is_replaced;
	retire(&section->retired, release);
}
