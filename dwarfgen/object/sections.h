/* The sections and symbols of an ELF object that a JIT has made for debuggers.
 *
 * Its bytes may be anything, and JITs do not always align their tables, so all is read by copy.
 * Async-signal-safe. */
#ifndef DWARFGEN_OBJECT_SECTIONS_H
#define DWARFGEN_OBJECT_SECTIONS_H

#include "dwarfgen/base/reader.h"

#include <elf.h>

enum { LIMIT_OBJECT_SIZE = 1 << 30 };

struct elf_object {
	uint8_t *bytes;
	size_t size;
	Elf64_Ehdr header;
	uint32_t section_count, name_table;
};

/* A failure is a constant text, which finishes the sentence "the object ...". */
const char *elf_object_init(struct elf_object *object, void *bytes, size_t size);

/* As the object has it, or zeros if there is no such section. */
Elf64_Shdr elf_object_section(const struct elf_object *object, size_t index);
void elf_object_set_section(const struct elf_object *object, size_t index, Elf64_Shdr section);

/* Empty unless the section's bytes are in the object, and not compressed. */
struct reader elf_object_contents(const struct elf_object *object, size_t index);

/* NULL unless it ends within the table. */
const char *string_in_table(struct reader table, uint64_t offset);

/* Never NULL. */
const char *elf_object_section_name(const struct elf_object *object, size_t index);

/* The index of the first such section, or 0. */
size_t elf_object_find(const struct elf_object *object, const char *name);

/* Whether it has instructions, and an address for them. */
static inline bool section_is_placed_code(const Elf64_Shdr *section)
{
	return section->sh_flags & SHF_EXECINSTR && section->sh_addr && section->sh_size &&
	       section->sh_size <= UINT64_MAX - section->sh_addr;
}

/* From the first such section to the end of the last. Both are 0 if there is none. */
void elf_object_code_range(const struct elf_object *object, uint64_t *start, uint64_t *end);

struct object_symbols {
	const struct elf_object *object;
	struct reader table, names;
	size_t count;
};

struct object_symbols object_symbols_of(const struct elf_object *object);

/* With its address as its value. */
Elf64_Sym object_symbol(const struct object_symbols *symbols, size_t index);

/* The name of a symbol that stands for a function in placed code. NULL for any other. */
const char *object_function_name(const struct object_symbols *symbols, const Elf64_Sym *symbol);

/* Spares reading most names. Clang's ASan counts the red zone in a variable's size. */
static inline bool may_be_jit_descriptor(const Elf64_Sym *symbol)
{
	enum { SIZE = 24, WITH_RED_ZONE = 64 };

	return (symbol->st_size == SIZE || symbol->st_size == WITH_RED_ZONE) &&
	       ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF;
}

/* For a program or a library: the value of its __jit_debug_descriptor, exported or not, or 0. */
uint64_t find_jit_descriptor(const struct elf_object *file);

#endif
