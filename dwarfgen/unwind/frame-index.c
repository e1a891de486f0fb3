#include "dwarfgen/unwind/frame-index.h"

#include "dwarfgen/base/dwarf-names.h"

bool frame_index_init(struct frame_index *index, const struct cfi_section *header)
{
	struct reader in = reader_over(header->bytes, header->size);
	uint64_t bias = header->address - (uintptr_t)header->bytes;
	uint8_t version = reader_u8(&in);
	uint8_t frames_encoding = reader_u8(&in);
	uint8_t count_encoding = reader_u8(&in);
	uint8_t table_encoding = reader_u8(&in);

	index->address = header->address;
	if (version != 1 || cfi_read_pointer(&in, frames_encoding, bias, &index->frames_address))
		return false;
	if (table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    cfi_read_pointer(&in, count_encoding, bias, &index->count) ||
	    index->count > reader_left(&in) / sizeof(struct search_entry))
		index->count = 0;
	index->entries = in.at;
	return true;
}

uint64_t frame_index_search(const struct frame_index *index, uint64_t address)
{
	const struct search_entry *entry = (const struct search_entry *)index->entries;
	int64_t wanted = (int64_t)(address - index->address);
	uint64_t count = index->count;

	/* The last entry that starts at the address or below, or else the first. Three loads at
	 * once take no longer than one. */
	for (uint64_t step; (step = count / 4); count -= 3 * step)
		entry += step * ((entry[step].start <= wanted) + (entry[2 * step].start <= wanted) +
				 (entry[3 * step].start <= wanted));
	for (; count > 1; count -= count / 2)
		entry += entry[count / 2].start <= wanted ? count / 2 : 0;
	return index->address + (uint64_t)entry->fde - index->frames_address;
}

bool frame_index_find(const struct frame_index *index, const struct cfi_section *frames,
		      uint64_t address, struct cfi_fde *fde)
{
	if (!index->count)
		return cfi_find_fde(frames, 0, frames->size, address, fde);

	uint64_t offset = frame_index_search(index, address);

	return offset < frames->size && cfi_find_fde(frames, offset, offset + 1, address, fde);
}
