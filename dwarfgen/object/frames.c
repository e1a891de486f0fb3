#include "dwarfgen/object/frames.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/object/relocate.h"

enum { WORD = sizeof(uint32_t), TEXT_RELATIVE = 0x20 /* DW_EH_PE_textrel */ };

size_t object_frames_index(const struct elf_object *object)
{
	return elf_object_find(object, ".eh_frame") ?: elf_object_find(object, ".debug_frame");
}

static uint64_t first_code_address(const struct elf_object *object)
{
	uint64_t start, end;

	elf_object_code_range(object, &start, &end);
	return start;
}

/* Version 4 has the sizes of addresses and segments behind an empty augmentation. */
static void lower_cie_version(uint8_t *body, size_t size)
{
	enum { SIZES_AT = 2, SIZES = 2 };

	if (size < SIZES_AT + SIZES || body[0] != 4 || body[1])
		return;
	body[0] = 3;
	memmove(body + SIZES_AT, body + SIZES_AT + SIZES, size - SIZES_AT - SIZES);
	memset(body + size - SIZES, DW_CFA_nop, SIZES);
}

/* Its records differ in how they tell a CIE, and how they point to one. */
static void convert_debug_frame(struct reader in)
{
	const uint8_t *start = in.at;

	while (reader_left(&in)) {
		struct reader record = reader_part(&in, reader_u32(&in));
		uint8_t *id = (uint8_t *)reader_take(&record, WORD);

		if (id && load_u32(id) == UINT32_MAX) {
			store_u32(id, 0);
			lower_cie_version(id + WORD, reader_left(&record));
		} else if (id) {
			store_u32(id, (uint32_t)(id - start) - load_u32(id));
		}
	}
}

/* Where the CIE has its encoding, if its FDEs' addresses count from .text, as LuaJIT's do. */
static uint8_t *text_relative_encoding(struct reader in)
{
	static const char augmentation[] = "\1zR"; /* With the version before it. */
	const uint8_t *start = reader_take(&in, sizeof augmentation);

	/* The two alignments, the return column and the size of the data. */
	for (int field = 0; field < 4; field++)
		reader_uleb(&in);
	return reader_left(&in) && memcmp(start, augmentation, sizeof augmentation) == 0 &&
			       (*in.at & ~DW_EH_PE_signed) == (TEXT_RELATIVE | DW_EH_PE_udata4)
		       ? (uint8_t *)in.at
		       : NULL;
}

/* Makes such addresses pc-relative, for a section that is taken to lie at .text. */
static bool drop_text_base(const struct cfi_section *section)
{
	struct cfi_record record;
	size_t changed_cie = SIZE_MAX;

	for (size_t offset = 0;
	     !cfi_read_record(section, offset, &record) && record.kind != CFI_TERMINATOR;
	     offset = record.next) {
		uint8_t *at = (uint8_t *)record.body.at;

		if (record.kind == CFI_CIE && (at = text_relative_encoding(record.body))) {
			*at = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
			changed_cie = offset;
		} else if (record.kind == CFI_FDE && record.cie == changed_cie &&
			   reader_left(&record.body) >= WORD) {
			store_u32(at, load_u32(at) - (uint32_t)(at - section->bytes));
		}
	}
	return changed_cie != SIZE_MAX;
}

struct object_frames object_frames_prepare(const struct elf_object *object)
{
	size_t index = object_frames_index(object);
	Elf64_Shdr header = elf_object_section(object, index);
	struct reader contents = elf_object_contents(object, index);
	bool is_for_debuggers = is_dwarf_section_name(elf_object_section_name(object, index));

	/* Offsets of 32 bits would not reach the code from address 0. */
	if (index && !is_for_debuggers && !header.sh_addr && object->header.e_type == ET_REL) {
		header.sh_addr = first_code_address(object);
		elf_object_set_section(object, index, header);
	}

	unsigned findings = relocate_section(object, index);
	struct object_frames frames = {{contents.at, reader_left(&contents), header.sh_addr},
				       findings & RELOCATION_UNDEFINED_SYMBOL};

	if (findings & RELOCATION_UNKNOWN_KIND)
		frames.section.size = 0;
	else if (is_for_debuggers)
		convert_debug_frame(contents);
	else if (drop_text_base(&frames.section))
		frames.section.address = first_code_address(object);
	return frames;
}
