/* Does to the copy of a JIT's relocatable object what a debugger does when it loads one. The JIT
 * has given each section its address, and left the rest as the compiler wrote it. Other kinds of
 * ELF file stay as they are. Async-signal-safe. */
#ifndef DWARFGEN_OBJECT_RELOCATE_H
#define DWARFGEN_OBJECT_RELOCATE_H

#include "dwarfgen/object/sections.h"

/* What a relocation has met. */
enum relocation_findings {
	RELOCATION_HAS_TABLE = 1 << 0,
	RELOCATION_UNKNOWN_KIND = 1 << 1,
	RELOCATION_UNDEFINED_SYMBOL = 1 << 2, /* What refers to it becomes 0. */
};

/* For a section of data. Doing it again does no harm. Returns enum relocation_findings. */
unsigned relocate_section(const struct elf_object *object, size_t index);

/* Relocates all DWARF. Returns enum relocation_findings. */
unsigned relocate_dwarf(const struct elf_object *object);

/* For readers that know nothing of sections' addresses. It has to come last. */
void make_symbols_absolute(const struct elf_object *object);

static inline bool is_dwarf_section_name(const char *name)
{
	return strncmp(name, ".debug_", strlen(".debug_")) == 0;
}

#endif
