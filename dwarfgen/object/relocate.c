#include "dwarfgen/object/relocate.h"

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

static const struct relocation_kind *kind_of(const struct elf_object *object, uint32_t type)
{
	for (const struct relocation_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (kind->machine == object->header.e_machine && kind->type == type)
			return kind;
	return NULL;
}

static unsigned apply_table(const struct object_symbols *symbols, size_t index)
{
	const struct elf_object *object = symbols->object;
	size_t target = elf_object_section(object, index).sh_info;
	uint64_t address = elf_object_section(object, target).sh_addr;
	struct reader table = elf_object_contents(object, index);
	struct reader contents = elf_object_contents(object, target);
	unsigned findings = RELOCATION_HAS_TABLE;
	Elf64_Rela entry;

	while (reader_left(&table) >= sizeof entry) {
		memcpy(&entry, reader_take(&table, sizeof entry), sizeof entry);

		const struct relocation_kind *kind = kind_of(object, ELF64_R_TYPE(entry.r_info));
		Elf64_Sym symbol = object_symbol(symbols, ELF64_R_SYM(entry.r_info));
		uint64_t value = symbol.st_value + (uint64_t)entry.r_addend;

		if (!kind || reader_left(&contents) < kind->size ||
		    entry.r_offset > reader_left(&contents) - kind->size) {
			findings |= ELF64_R_TYPE(entry.r_info) ? RELOCATION_UNKNOWN_KIND : 0;
			continue;
		}
		if (kind->is_relative)
			value -= address + entry.r_offset;
		if (ELF64_R_SYM(entry.r_info) && symbol.st_shndx == SHN_UNDEF) {
			findings |= RELOCATION_UNDEFINED_SYMBOL;
			value = 0;
		}
		memcpy((uint8_t *)contents.at + entry.r_offset, &value, kind->size);
	}
	return findings;
}

/* For the section at index, or for all DWARF if that is 0. */
static unsigned apply_tables(const struct elf_object *object, size_t index)
{
	struct object_symbols symbols = object_symbols_of(object);
	uint64_t left = object->size; /* Tables do not overlap. */
	unsigned findings = 0;

	for (size_t i = 1; object->header.e_type == ET_REL && i < object->section_count; i++) {
		Elf64_Shdr table = elf_object_section(object, i);

		if (table.sh_type != SHT_RELA || table.sh_size > left ||
		    !(index ? table.sh_info == index
			    : is_dwarf_section_name(
				      elf_object_section_name(object, table.sh_info))))
			continue;
		left -= table.sh_size;
		findings |= apply_table(&symbols, i);
	}
	return findings;
}

unsigned relocate_section(const struct elf_object *object, size_t index)
{
	return index ? apply_tables(object, index) : 0;
}

unsigned relocate_dwarf(const struct elf_object *object)
{
	return apply_tables(object, 0);
}

void make_symbols_absolute(const struct elf_object *object)
{
	struct object_symbols symbols = object_symbols_of(object);

	for (size_t i = 0; i < symbols.count; i++) {
		Elf64_Sym symbol = object_symbol(&symbols, i);

		memcpy((uint8_t *)symbols.table.at + i * sizeof symbol, &symbol, sizeof symbol);
	}
}
