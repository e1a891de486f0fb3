#include "dwarfgen/object/sections.h"

static const char *check_header(const Elf64_Ehdr *header)
{
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return "does not start with ELF's magic number";
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return "is not for a 64-bit, little-endian target";
	if (header->e_type != ET_REL && header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return "is neither relocatable nor linked";
	if (!header->e_shoff || header->e_shentsize != sizeof(Elf64_Shdr))
		return "has no table of sections";
	return NULL;
}

const char *elf_object_init(struct elf_object *object, void *bytes, size_t size)
{
	const Elf64_Ehdr *header = &object->header;

	*object = (struct elf_object){.bytes = bytes, .size = size};
	if (size < sizeof *header)
		return "is shorter than an ELF header";
	memcpy(&object->header, bytes, sizeof *header);

	const char *error = check_header(header);

	if (error)
		return error;

	uint64_t room =
		min_u64((size - min_u64(header->e_shoff, size)) / sizeof(Elf64_Shdr), UINT32_MAX);

	object->section_count = room != 0;

	/* Numbers that the header has no room for are in the first section. */
	Elf64_Shdr first = elf_object_section(object, 0);
	uint64_t count = header->e_shnum ?: first.sh_size;

	if (!room || count > room)
		return "ends before its table of sections does";
	object->section_count = (uint32_t)count;
	object->name_table = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
	return NULL;
}

Elf64_Shdr elf_object_section(const struct elf_object *object, size_t index)
{
	Elf64_Shdr section = {0};

	if (index < object->section_count)
		memcpy(&section, object->bytes + object->header.e_shoff + index * sizeof section,
		       sizeof section);
	return section;
}

void elf_object_set_section(const struct elf_object *object, size_t index, Elf64_Shdr section)
{
	memcpy(object->bytes + object->header.e_shoff + index * sizeof section, &section,
	       sizeof section);
}

struct reader elf_object_contents(const struct elf_object *object, size_t index)
{
	Elf64_Shdr section = elf_object_section(object, index);

	if (!index || section.sh_type == SHT_NOBITS || section.sh_flags & SHF_COMPRESSED ||
	    section.sh_offset > object->size || section.sh_size > object->size - section.sh_offset)
		return reader_over(object->bytes, 0);
	return reader_over(object->bytes + section.sh_offset, section.sh_size);
}

/* The table's own end spares a search for the string's. */
const char *string_in_table(struct reader table, uint64_t offset)
{
	return offset < reader_left(&table) && !table.end[-1] ? (const char *)table.at + offset
							      : NULL;
}

const char *elf_object_section_name(const struct elf_object *object, size_t index)
{
	return string_in_table(elf_object_contents(object, object->name_table),
			       elf_object_section(object, index).sh_name)
		       ?: "";
}

size_t elf_object_find(const struct elf_object *object, const char *name)
{
	for (size_t i = 1; i < object->section_count; i++)
		if (strcmp(elf_object_section_name(object, i), name) == 0)
			return i;
	return 0;
}

void elf_object_code_range(const struct elf_object *object, uint64_t *start, uint64_t *end)
{
	*start = *end = 0;
	for (size_t i = 1; i < object->section_count; i++) {
		Elf64_Shdr section = elf_object_section(object, i);

		if (!section_is_placed_code(&section))
			continue;
		*start = *end ? min_u64(*start, section.sh_addr) : section.sh_addr;
		*end = max_u64(*end, section.sh_addr + section.sh_size);
	}
}

static struct object_symbols symbols_of_type(const struct elf_object *object, uint32_t type)
{
	size_t index = object->section_count;

	while (index && elf_object_section(object, index).sh_type != type)
		index--;

	struct reader table = elf_object_contents(object, index);

	return (struct object_symbols){
		object, table,
		elf_object_contents(object, elf_object_section(object, index).sh_link),
		reader_left(&table) / sizeof(Elf64_Sym)};
}

struct object_symbols object_symbols_of(const struct elf_object *object)
{
	return symbols_of_type(object, SHT_SYMTAB);
}

Elf64_Sym object_symbol(const struct object_symbols *symbols, size_t index)
{
	Elf64_Sym symbol = {0};

	if (index < symbols->count)
		memcpy(&symbol, symbols->table.at + index * sizeof symbol, sizeof symbol);
	if (symbols->object->header.e_type == ET_REL && symbol.st_shndx < SHN_LORESERVE)
		symbol.st_value += elf_object_section(symbols->object, symbol.st_shndx).sh_addr;
	return symbol;
}

const char *object_function_name(const struct object_symbols *symbols, const Elf64_Sym *symbol)
{
	if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size ||
	    symbol->st_shndx >= SHN_LORESERVE)
		return NULL;

	Elf64_Shdr section = elf_object_section(symbols->object, symbol->st_shndx);
	uint64_t offset = symbol->st_value - section.sh_addr;
	const char *name = string_in_table(symbols->names, symbol->st_name);

	if (!section_is_placed_code(&section) || offset > section.sh_size ||
	    symbol->st_size > section.sh_size - offset)
		return NULL;
	return name && *name ? name : NULL;
}

uint64_t find_jit_descriptor(const struct elf_object *file)
{
	for (uint32_t type = SHT_DYNSYM; type; type = type == SHT_DYNSYM ? SHT_SYMTAB : 0) {
		struct object_symbols symbols = symbols_of_type(file, type);

		for (size_t i = 0; i < symbols.count; i++) {
			Elf64_Sym symbol = object_symbol(&symbols, i);

			if (may_be_jit_descriptor(&symbol) &&
			    strcmp(string_in_table(symbols.names, symbol.st_name) ?: "",
				   "__jit_debug_descriptor") == 0)
				return symbol.st_value;
		}
	}
	return 0;
}
