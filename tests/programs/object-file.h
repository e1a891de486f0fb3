/* Loads an object file whose code needs no relocation, and leaves it as LLVM and LuaJIT leave
 * theirs for debuggers: with the sections' addresses filled in, and nothing relocated. */
#ifndef TESTS_OBJECT_FILE_H
#define TESTS_OBJECT_FILE_H

#include "jit-list.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_OBJECT_FILE = 1 << 16 };

static inline struct listed_object read_object_file(const char *path)
{
	struct listed_object object = {.elf = malloc(LARGEST_OBJECT_FILE)};
	FILE *in = fopen(path, "r");

	object.size = fread(object.elf, 1, LARGEST_OBJECT_FILE, in);
	fclose(in);
	return object;
}

/* Returns the start of the code. */
static inline char *place_object(char *elf, char *memory)
{
	const Elf64_Ehdr *header = (Elf64_Ehdr *)elf;
	Elf64_Shdr *section = (Elf64_Shdr *)(elf + header->e_shoff);
	char *start = memory;
	size_t code = SIZE_MAX;

	for (int i = 0; i < header->e_shnum; i++, section++) {
		if (!(section->sh_flags & SHF_ALLOC))
			continue;
		section->sh_addr = (uintptr_t)memory;
		if (section->sh_type != SHT_NOBITS)
			memcpy(memory, elf + section->sh_offset, section->sh_size);
		if (code == SIZE_MAX && section->sh_flags & SHF_EXECINSTR)
			code = (size_t)(memory - start);
		__builtin___clear_cache(memory, memory + section->sh_size);
		memory += (section->sh_size + 15) & -16UL;
	}
	return start + code;
}

#endif
