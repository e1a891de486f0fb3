#include "tools/native/relocate.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/cfi/read.h"

#include <elf.h>

enum { TEXT_RELATIVE = 0x20 }; /* DW_EH_PE_textrel */

struct object {
	uint8_t *bytes;
	size_t size;
	uint16_t machine;
	const uint8_t *sections;
	size_t section_count;
};

/* Its size is 0 unless its bytes are in the object. JITs do not always align their tables. */
static Elf64_Shdr section_of(const struct object *object, size_t index)
{
	Elf64_Shdr section = {0};

	if (index < object->section_count)
		memcpy(&section, object->sections + index * sizeof section, sizeof section);
	if (section.sh_type == SHT_NOBITS || section.sh_offset > object->size ||
	    section.sh_size > object->size - section.sh_offset)
		section.sh_size = 0;
	return section;
}

static void place_symbols(const struct object *object, Elf64_Shdr table)
{
	Elf64_Sym symbol;

	for (size_t i = 0; i < table.sh_size / sizeof symbol; i++) {
		uint8_t *at = object->bytes + table.sh_offset + i * sizeof symbol;

		memcpy(&symbol, at, sizeof symbol);
		symbol.st_value += section_of(object, symbol.st_shndx).sh_addr;
		memcpy(at, &symbol, sizeof symbol);
	}
}

/* The kinds that data can have. */
static const struct relocation_kind {
	uint16_t machine, type;
	uint8_t size;
	bool is_relative;
} kinds[] = {
	{EM_X86_64, R_X86_64_64, 8, false},	 {EM_X86_64, R_X86_64_32, 4, false},
	{EM_X86_64, R_X86_64_PC64, 8, true},	 {EM_X86_64, R_X86_64_PC32, 4, true},
	{EM_AARCH64, R_AARCH64_ABS64, 8, false}, {EM_AARCH64, R_AARCH64_ABS32, 4, false},
	{EM_AARCH64, R_AARCH64_PREL64, 8, true}, {EM_AARCH64, R_AARCH64_PREL32, 4, true},
};

static void apply(const struct object *object, const Elf64_Rela *entry, Elf64_Shdr symbols,
		  Elf64_Shdr section)
{
	uint64_t index = ELF64_R_SYM(entry->r_info);

	for (const struct relocation_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		if (kind->machine != object->machine || kind->type != ELF64_R_TYPE(entry->r_info) ||
		    index >= symbols.sh_size / sizeof(Elf64_Sym) || section.sh_size < kind->size ||
		    entry->r_offset > section.sh_size - kind->size)
			continue;

		uint64_t value =
			load_u64(object->bytes + symbols.sh_offset + index * sizeof(Elf64_Sym) +
				 offsetof(Elf64_Sym, st_value)) +
			entry->r_addend -
			(kind->is_relative ? section.sh_addr + entry->r_offset : 0);

		memcpy(object->bytes + section.sh_offset + entry->r_offset, &value, kind->size);
	}
}

static void apply_table(const struct object *object, Elf64_Shdr table)
{
	Elf64_Shdr symbols = section_of(object, table.sh_link),
		   section = section_of(object, table.sh_info);
	Elf64_Rela entry;

	for (size_t i = 0; i < table.sh_size / sizeof entry && !(section.sh_flags & SHF_EXECINSTR);
	     i++) {
		memcpy(&entry, object->bytes + table.sh_offset + i * sizeof entry, sizeof entry);
		apply(object, &entry, symbols, section);
	}
}

void relocate_object(void *bytes, size_t size)
{
	const Elf64_Ehdr *header = bytes;

	if (size < sizeof *header || header->e_type != ET_REL || header->e_shoff > size ||
	    header->e_shnum * sizeof(Elf64_Shdr) > size - header->e_shoff)
		return;

	struct object object = {bytes, size, header->e_machine, (uint8_t *)bytes + header->e_shoff,
				header->e_shnum};
	uint64_t left = size; /* Tables do not overlap. */

	for (uint32_t type = SHT_SYMTAB; type; type = type == SHT_SYMTAB ? SHT_RELA : 0) {
		for (size_t i = 0; i < object.section_count; i++) {
			Elf64_Shdr section = section_of(&object, i);

			if (section.sh_type != type || section.sh_size > left)
				continue;
			left -= section.sh_size;
			(type == SHT_SYMTAB ? place_symbols : apply_table)(&object, section);
		}
	}
}

bool drop_text_base(void *frames, size_t size)
{
	static const char augmentation[] = "\1zR"; /* With the version before it. */
	struct cfi_section section = {frames, size, 0};
	struct cfi_record record;
	bool has_dropped = false;

	for (size_t offset = 0;
	     !cfi_read_record(&section, offset, &record) && record.kind != CFI_TERMINATOR;
	     offset = record.next) {
		struct reader in = record.body;
		const uint8_t *start = reader_take(&in, sizeof augmentation);

		/* The two alignments, the return column and the size of the data. */
		for (int field = 0; field < 4; field++)
			reader_uleb(&in);
		if (record.kind != CFI_CIE || !reader_left(&in) ||
		    memcmp(start, augmentation, sizeof augmentation) != 0 ||
		    (*in.at & EH_PE_BASE_MASK) != TEXT_RELATIVE)
			continue;
		*(uint8_t *)in.at &= ~EH_PE_BASE_MASK;
		has_dropped = true;
	}
	return has_dropped;
}
