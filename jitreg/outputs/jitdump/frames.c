#include "jitreg/outputs/jitdump/frames.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/cfi/detours.h"
#include "dwarfgen/cfi/write.h"
#include "dwarfgen/image/frames.h"
#include "dwarfgen/unwind/frame-index.h"

struct PACKED frames_header {
	uint8_t version, frames_encoding, count_encoding, table_encoding;
	int32_t frames;
	uint32_t count;
};

struct layout {
	struct writer *out;
	size_t origin;	     /* Where in the buffer the code would start. */
	struct writer table; /* Until the header is written, its entries count from there too. */
};

static int32_t here(const struct layout *layout)
{
	return (int32_t)(layout->out->size - layout->origin);
}

static void write_rules(struct writer *out, struct reader rules)
{
	writer_bytes(out, rules.at, reader_left(&rules));
}

/* perf has no use for exception handlers. */
static void write_cie(struct writer *out, const struct cfi_fde *fde)
{
	size_t length = writer_begin_length(out);

	writer_u32(out, 0); /* The id of a CIE. */
	writer_u8(out, 1);  /* Version. */
	writer_bytes(out, "zR", 2);
	writer_bytes(out, "S", fde->traits.signal_frame);
	writer_u8(out, '\0');
	writer_uleb(out, fde->code_alignment);
	writer_sleb(out, fde->data_alignment);
	writer_u8(out, fde->traits.return_column);
	writer_uleb(out, 1); /* The size of the augmentation data. */
	writer_u8(out, DW_EH_PE_pcrel | DW_EH_PE_sdata4);
	write_rules(out, fde->initial_rules);
	writer_end_length(out, length, DW_CFA_nop);
}

static void write_cie_and_fde(struct layout *layout, const struct cfi_fde *fde, int32_t start)
{
	struct writer *out = layout->out;
	size_t cie = out->size;

	write_cie(out, fde);
	writer_bytes(&layout->table, &(struct search_entry){start, here(layout)},
		     sizeof(struct search_entry));

	size_t length = writer_begin_length(out);

	writer_u32(out, (uint32_t)(out->size - cie));
	writer_u32(out, (uint32_t)(start - here(layout)));
	writer_u32(out, (uint32_t)fde->size);
	writer_uleb(out, 0); /* No augmentation data. */
	write_rules(out, fde->rules);
	if (!out->error) /* perf has no interpreter's memory to read. */
		detours_close(fde, out->bytes + out->size - reader_left(&fde->rules));
	writer_end_length(out, length, DW_CFA_nop);
}

static int compare_entries(const void *left, const void *right)
{
	return ((const struct search_entry *)left)->start -
	       ((const struct search_entry *)right)->start;
}

static size_t write_header(struct layout *layout, int32_t frames)
{
	struct search_entry *entries = (struct search_entry *)layout->table.bytes;
	int32_t start = here(layout);
	struct frames_header header = {
		.version = 1,
		.frames_encoding = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
		.count_encoding = DW_EH_PE_udata4,
		.table_encoding = DW_EH_PE_datarel | DW_EH_PE_sdata4,
		.frames = frames - start - (int32_t)offsetof(struct frames_header, frames),
		.count = (uint32_t)(layout->table.size / sizeof *entries),
	};

	if (header.count > 1)
		qsort(entries, header.count, sizeof *entries, compare_entries);
	for (uint32_t i = 0; i < header.count; i++)
		entries[i] =
			(struct search_entry){entries[i].start - start, entries[i].fde - start};
	writer_bytes(layout->out, &header, sizeof header);
	writer_bytes(layout->out, entries, layout->table.size);
	return sizeof header + layout->table.size;
}

size_t jitdump_write_frames(struct writer *out, const struct function *function, uint64_t code_size)
{
	size_t offset;
	struct cfi_section section = frames_of(function, &offset);
	struct layout layout = {out, out->size - jitdump_frames_offset(code_size), {0}};
	struct search_entry storage[4];
	struct cfi_fde fde;
	size_t header_size = 0;

	writer_init(&layout.table, storage, sizeof storage);
	while (cfi_next_fde(&section, &offset, &fde))
		write_cie_and_fde(&layout, &fde, (int32_t)(fde.start - function->encoded_start));
	if (layout.table.size) {
		writer_u32(out, 0); /* The terminator. */
		header_size = write_header(&layout, (int32_t)jitdump_frames_offset(code_size));
	}
	if (layout.table.error)
		out->error = layout.table.error;
	writer_deinit(&layout.table);
	return header_size;
}
