/* One symbol table of a 64-bit ELF file, as the file has it. */
#ifndef TOOLS_NATIVE_SYMBOL_TABLE_H
#define TOOLS_NATIVE_SYMBOL_TABLE_H

#include "dwarfgen/base/reader.h"

#include <gelf.h>

struct symbol_table {
	const Elf64_Sym *items;
	size_t count;
	const char *names; /* They end with a zero byte. */
	size_t names_size;
	struct reader hash; /* The .gnu.hash that belongs to it, if there is one. */
};

/* type is SHT_SYMTAB or SHT_DYNSYM. It is empty if there is none, or if elf is NULL. */
struct symbol_table symbol_table_of(Elf *elf, uint32_t type);

/* NULL if it has none, or is not defined in this file. */
static inline const char *symbol_table_name(const struct symbol_table *table,
					    const Elf64_Sym *symbol)
{
	return symbol->st_name && symbol->st_name < table->names_size &&
			       symbol->st_shndx != SHN_UNDEF
		       ? table->names + symbol->st_name
		       : NULL;
}

/* NULL if the file does not define it. */
const Elf64_Sym *symbol_table_find(const struct symbol_table *table, const char *name);

#endif
